// The HTML page that contains the viewer, for the preview server and for an exported site.
import { join } from "node:path"
import escapeHtml from "escape-html"

export const VIEWER_SCRIPT_NAME = "viewer.js"
/** This module runs from the bundle in dist/cli/. */
export const VIEWER_SCRIPT_PATH = join(import.meta.dirname, "../preview", VIEWER_SCRIPT_NAME)
/** The page loads the build from this directory beside it. */
export const MODEL_DIRECTORY_NAME = "model"

/** Distinguishes an earlier export from a page that the user wrote. */
export const GENERATOR_TAG = '<meta name="generator" content="Theia">'

/** `attributes` are set on the <theia-viewer> element, except those that are undefined. */
export function createPage(title: string, attributes: Record<string, string | number | undefined>): string {
  const attributeHtml = Object.entries({ alt: title, ...attributes })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}="${escapeHtml(String(value))}"`)
    .join(" ")
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    ${GENERATOR_TAG}
    <title>${escapeHtml(title)}</title>
    <link rel="icon" href="data:,">
    <style>
      body { background: #16181c; color: #aab0ba; font-family: system-ui, sans-serif }
      theia-viewer:defined { position: fixed; inset: 0; height: 100% }
    </style>
    <script type="module" src="${VIEWER_SCRIPT_NAME}"></script>
  </head>
  <body>
    <theia-viewer src="${MODEL_DIRECTORY_NAME}/" linked ${attributeHtml}>
      Loading the viewer. It needs JavaScript, and a web server: it cannot run from a file on disk.
    </theia-viewer>
  </body>
</html>
`
}
