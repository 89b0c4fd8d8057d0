import type { Stats } from "../js/index.ts"
import { createElement, findElement, setText } from "./dom.ts"
import { formatBytes, formatCount } from "./format.ts"

function formatRows({ network, ...stats }: Stats): Record<string, string> {
  const slots = Number.isFinite(stats.slots) && stats.slots > 0 ? `, ${formatCount(stats.slots)} slots` : ""
  return {
    Clusters: formatCount(stats.drawnClusters),
    "By level": stats.perLevel.map(formatCount).join(" · "),
    Culled: `${formatCount(stats.culledClusters)} outside, ${formatCount(stats.backfaceCulled)} back-facing, ${formatCount(stats.occlusionCulled)} occluded`,
    Error: `${+(stats.pixelError * stats.errorScale).toFixed(2)} px`,
    Pages: `${formatCount(stats.residentPages)} resident, ${formatCount(stats.wantedPages)} requested${slots}`,
    "GPU memory": formatBytes(stats.memoryBytes),
    Requests: `${formatCount(network.requests)} made, ${formatCount(network.aborted)} aborted, ${formatCount(network.failures)} failed`,
    "Pages fetched": formatBytes(network.bytes),
    Waiting: `${formatCount(network.queued + network.inFlight)} to download, ${formatCount(stats.decoding + stats.landingQueue)} to upload`,
  }
}

export function showStats(panel: HTMLElement, stats: Stats): void {
  const triangles = `${formatCount(stats.drawnTriangles)} of ${formatCount(stats.totalTriangles)} triangles`
  setText(findElement(panel, "summary"), triangles)
  const rows = Object.entries(formatRows(stats))
  findElement(panel, "dl").replaceChildren(
    ...rows.flatMap(([name, value]) => [createElement("dt", name), createElement("dd", value)]),
  )
}
