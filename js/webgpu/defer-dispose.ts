/** Disposes `resource` after the current render, which may have recorded commands that use it and not submitted them. */
export function deferDispose(resource: { dispose(): void }): void {
  queueMicrotask(() => resource.dispose())
}
