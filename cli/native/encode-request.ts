// Encodes an object as the NUL-terminated tokens that native/commands/request.h describes.

/** The text is split into chunks of about this length, because a large scene can exceed the longest string. */
const CHUNK_LENGTH = 1 << 16

/**
 * Returns the chunks of the request. A string, number or boolean becomes a field, and so does an array of numbers. An
 * object becomes a group, and an array of objects a list. Undefined values are omitted. A number is written with the
 * fewest digits that parse back to the same double.
 */
export function encodeRequest(request: object): Buffer[] {
  const chunks: Buffer[] = []
  let text = ""

  function appendToken(token: string): void {
    text += `${token}\0`
    if (text.length < CHUNK_LENGTH) return
    chunks.push(Buffer.from(text))
    text = ""
  }

  function appendMember(name: string, value: unknown): void {
    if (value === undefined) return
    if (Array.isArray(value)) {
      if (typeof value[0] === "number") appendToken(`${name}=${value.join(" ")}`)
      else for (const item of value) appendMember(name, item)
    } else if (typeof value === "object" && value !== null) {
      appendToken(`${name}{`)
      appendMembers(value)
      appendToken("}")
    } else if (typeof value === "string" && value.includes("\0")) {
      throw new Error(`invalid request field "${name}": expected a string without NUL, got ${JSON.stringify(value)}`)
    } else {
      appendToken(`${name}=${value}`)
    }
  }

  function appendMembers(group: object): void {
    for (const [name, value] of Object.entries(group)) appendMember(name, value)
  }

  appendMembers(request)
  chunks.push(Buffer.from(`${text}\0`))
  return chunks
}
