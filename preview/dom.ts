/** Returns an element of shadow.html, which is known to exist. */
export const findElement = <Found extends Element = HTMLElement>(root: ParentNode, selector: string): Found =>
  root.querySelector(selector) as Found

/** String children become text nodes, never markup, because they may come from a build's files. */
export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag)
  element.append(...children)
  return element
}

/** Skips unchanged text, so that a screen reader does not repeat it and the user's selection is kept. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text
}

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error))
