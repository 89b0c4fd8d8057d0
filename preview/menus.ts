// Creates the toolbar and the help panel from the list of commands.
import { type Command, describeCommand } from "./commands.ts"
import { createElement, findElement, setText } from "./dom.ts"

const GESTURES = {
  "Drag, arrows": "Turn",
  "Right-drag, two fingers": "Pan",
  "Wheel, pinch, + −": "Zoom",
  "Double-click, Enter": "Focus",
  "W A S D, Q E": "Move, faster with Shift",
}

type RunCommand = (command: Command, key: string) => void

function createToolButton(command: Command, runCommand: RunCommand): HTMLButtonElement {
  const [key] = Object.keys(command.keys)
  const button = createElement("button")
  button.innerHTML = `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${command.icon}"/></svg>`
  button.setAttribute("aria-label", command.label)
  button.setAttribute("aria-keyshortcuts", key)
  button.title = `${command.label} (${key.toUpperCase()})`
  button.onclick = () => runCommand(command, key)
  return button
}

/** The keys are buttons, so that a device without a keyboard can use them. */
function createHelpRow(command: Command, runCommand: RunCommand): [HTMLElement, HTMLElement] {
  const keys = Object.keys(command.keys).map((key) =>
    Object.assign(createElement("button", key.toUpperCase()), {
      title: command.label,
      onclick: () => runCommand(command, key),
    }),
  )
  return [createElement("dt", ...keys), createElement("dd")]
}

/** Returns a function that updates the menus from the commands' states. */
export function createMenus(root: ParentNode, commands: Command[], runCommand: RunCommand): () => void {
  const [toolbar, help] = [findElement(root, "#toolbar"), findElement(root, "#keys dl")]
  for (const [gesture, effect] of Object.entries(GESTURES))
    help.append(createElement("dt", gesture), createElement("dd", effect))
  const entries = commands.map((command) => {
    const button = command.icon ? toolbar.appendChild(createToolButton(command, runCommand)) : undefined
    const [keys, description] = createHelpRow(command, runCommand)
    help.append(keys, description)
    return { command, button, description }
  })
  toolbar.hidden = false
  return () => {
    for (const { command, button, description } of entries) {
      const state = command.getState?.()
      if (button && typeof state === "boolean") button.setAttribute("aria-pressed", `${state}`)
      setText(description, describeCommand(command))
    }
  }
}
