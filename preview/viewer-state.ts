import type { MeasureTool } from "./measure-tool.ts"
import type { Navigation } from "./navigation.ts"
import type { SectionTool } from "./section-tool.ts"
import type { Shading } from "./shading.ts"
import type { Viewport } from "./viewport.ts"

/** The parts of a viewer that commands change and that a link stores. */
export interface ViewerState {
  readonly viewport: Viewport
  readonly navigation: Navigation
  readonly shading: Shading
  readonly section: SectionTool
  readonly measure: MeasureTool
}
