import { expect, test } from "vitest"
import { ClusteredMesh } from "../../js/index.ts"

test.each([
  [{ pixelEror: 1 }, /unknown option "pixelEror".*pixelError/],
  [{ pixelError: 0 }, /"pixelError" must be a number greater than 0, got 0/],
  [{ slots: 1.5 }, /"slots" must be an integer of at least 1, got 1.5/],
  [{ cullMode: "skip" }, /"cullMode" must be "refine" or "hide"/],
  [{ occlusion: true }, /"occlusion" must be an object/],
  [{ occlusion: { cells: 2 } }, /unknown option "occlusion.cells"/],
  [{ scheduler: { abortBelow: 2 } }, /"scheduler.abortBelow" must be a number from 0 to 1/],
  [{ material: [{}] }, /"material" must be a three.js material/],
  [{ pool: {} }, /"pool" must be/],
  [{ decoder: 2 }, /"decoder" must be a PageDecoder/],
])("load rejects the options %j and names the option, before any request", async (options, expectedMessage) => {
  const load = ClusteredMesh.load("/built", { fetch: expect.unreachable, ...options })
  await expect(load).rejects.toThrow(expectedMessage)
})
