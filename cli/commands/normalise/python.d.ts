// The bundler embeds Python files as text.
declare module "*.py" {
  const source: string
  export default source
}
