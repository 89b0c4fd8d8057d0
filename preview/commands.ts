// The list of commands from which the key bindings, the toolbar and the help panel are made.
import { MathUtils } from "three"
import type { ViewerState } from "./viewer-state.ts"

export interface CommandTarget extends ViewerState {
  readonly isLinked: boolean
  showsStats: boolean
  showsHelp: boolean
  copyLink(): void
}

export interface Command {
  label: string
  /** The action of each key. The toolbar button runs the first. */
  keys: Record<string, () => void>
  /** Returns the current value of the setting that the command changes. */
  getState?(): boolean | string
  /** An SVG path in a 24×24 box. Only a command with an icon has a toolbar button. */
  icon?: string
}

const CIRCLE_PATH = "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18"

function createToggle<Name extends string>(
  key: string,
  label: string,
  target: Record<Name, boolean>,
  name: Name,
): Command {
  return { label, keys: { [key]: () => (target[name] = !target[name]) }, getState: () => target[name] }
}

function listToolCommands(viewer: CommandTarget): Command[] {
  const { navigation, measure, section, shading } = viewer
  const link: Command = {
    label: "Copy a link to this view",
    keys: { l: () => viewer.copyLink() },
    icon: "M9 15l6-6M11 6l2-2a4.5 4.5 0 0 1 7 7l-2 2M13 18l-2 2a4.5 4.5 0 0 1-7-7l2-2",
  }
  return [
    { label: "Show all", keys: { r: () => navigation.frameModel() }, icon: "M3 12l9-8 9 8M6 10v10h12V10" },
    { ...createToggle("g", "Fly", navigation, "isFlying"), icon: "M3 11l18-8-7 18-3-8zM11 13l10-10" },
    {
      label: "Measure",
      keys: { m: () => (measure.points = measure.points ? undefined : []) },
      getState: () => !!measure.points,
      icon: "M2 16L16 2l6 6L8 22zM6 12l2 2M9 9l3 3M12 6l2 2",
    },
    {
      ...createToggle("x", "Section", section, "isOn"),
      icon: "M12 2v20M12 5H4v14h8M16 5h1M20 5v1M20 11v2M20 18v1M16 19h1",
    },
    {
      label: "Shading",
      keys: { c: () => shading.selectNext() },
      getState: () => shading.name,
      icon: `${CIRCLE_PATH}v18M12 8h8M12 12h9M12 16h8`,
    },
    { ...createToggle("i", "Statistics", viewer, "showsStats"), icon: "M5 20v-7M12 20V4M19 20V9" },
    ...(viewer.isLinked ? [link] : []),
    {
      ...createToggle("h", "Help", viewer, "showsHelp"),
      icon: `${CIRCLE_PATH}M9.5 9.5a2.5 2.5 0 1 1 2.5 2.5v1.5M12 17v.1`,
    },
  ]
}

function listSettingCommands({ viewport: { mesh }, shading }: CommandTarget): Command[] {
  const createScaleAction = (name: "pixelError" | "landingBudgetMs", factor: number) => () => {
    mesh[name] = MathUtils.clamp(mesh[name] * factor, 1.5 / 8, 96)
  }
  const createCapAction = (step: number) => () => (mesh.detailCap = MathUtils.clamp(mesh.detailCap + step, 0, 30))
  return [
    {
      label: "Pixel error",
      keys: { "[": createScaleAction("pixelError", 0.5), "]": createScaleAction("pixelError", 2) },
      getState: () => `${mesh.pixelError} px`,
    },
    {
      label: "Detail cap",
      keys: { ",": createCapAction(-1), ".": createCapAction(1) },
      getState: () => `${mesh.detailCap}`,
    },
    {
      label: "Upload budget",
      keys: { 8: createScaleAction("landingBudgetMs", 0.5), 9: createScaleAction("landingBudgetMs", 2) },
      getState: () => `${mesh.landingBudgetMs} ms`,
    },
    createToggle("f", "Freeze the cut", mesh, "frozen"),
    createToggle("t", "Draw both sides", shading, "twoSided"),
    createToggle("b", "Backface culling", mesh, "backfaceCull"),
    createToggle("o", "Occlusion culling", mesh, "occlusionCull"),
    {
      label: "Cull mode",
      keys: { k: () => (mesh.cullMode = mesh.cullMode === "hide" ? "refine" : "hide") },
      getState: () => mesh.cullMode,
    },
    createToggle("u", "Coarsen evenly to fit", mesh, "budget"),
  ]
}

export const listCommands = (viewer: CommandTarget): Command[] => [
  ...listToolCommands(viewer),
  ...listSettingCommands(viewer),
]

export function describeCommand({ label, getState }: Command): string {
  const state = getState?.()
  if (state === undefined) return label
  if (typeof state === "string") return `${label}: ${state}`
  return `${label}: ${state ? "on" : "off"}`
}
