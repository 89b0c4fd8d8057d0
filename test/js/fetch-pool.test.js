import { setImmediate as waitForNextTask } from "node:timers/promises"
import { expect, test, vi } from "vitest"
import { FetchPool } from "../../js/net/fetch-pool.ts"

/** Creates a pool whose jobs record their start in `startedNames`, and run until `finishJobs` ends them. */
function createPool(concurrency) {
  const startedNames = []
  const runningJobs = []
  const submitJob = (client, name, priority = 1, onCancel = undefined) => {
    const run = (task) => {
      const { promise, resolve, reject } = Promise.withResolvers()
      startedNames.push(name)
      runningJobs.push({ task, resolve, reject })
      return promise
    }
    return client.submit(priority, run, onCancel)
  }
  /** Ends `count` jobs one by one, oldest first. `method` is "resolve" or "reject". */
  const finishJobs = async (count, method = "resolve") => {
    for (let i = 0; i < count; i++) {
      runningJobs.shift()[method]()
      await waitForNextTask()
    }
  }
  return { pool: new FetchPool({ concurrency }), startedNames, runningJobs, submitJob, finishJobs }
}

test("the job with the highest current priority starts next, and a failure frees its connection", async () => {
  const { pool, startedNames, submitJob, finishJobs } = createPool(1)
  const client = pool.client()
  const tickets = [0.1, 0.2, 0.9, 0.5].map((priority) => submitJob(client, priority, priority))
  expect(tickets.map(({ started }) => started)).toEqual([true, false, false, false])
  tickets[1].setPriority(1)
  await finishJobs(3, "reject")
  expect(startedNames).toEqual([0.1, 0.2, 0.9, 0.5])
})

test("cancel removes only a job that has not started", async () => {
  const { pool, startedNames, submitJob, finishJobs } = createPool(1)
  const client = pool.client()
  const canceledNames = []
  const tickets = ["a", "b"].map((name) => submitJob(client, name, 1, () => canceledNames.push(name)))
  for (const ticket of tickets) ticket.cancel()
  await finishJobs(1)
  expect(startedNames).toEqual(["a"])
  expect(canceledNames).toEqual(["b"])
})

test.each([1, 4])("with %i connections, clients are served by weight regardless of priority", async (concurrency) => {
  const { pool, startedNames, submitJob, finishJobs } = createPool(concurrency)
  const heavyClient = pool.client({ weight: 3 })
  const lightClient = pool.client()
  for (let i = 0; i < 100; i++) submitJob(lightClient, "light", 1)
  for (let i = 0; i < 100; i++) submitJob(heavyClient, "heavy", 0)
  await finishJobs(80)
  expect(startedNames.slice(-60).filter((name) => name === "heavy").length / 60).toBeCloseTo(0.75, 1)
})

test("bandwidth excludes the time in which no job runs", async () => {
  const clock = vi.spyOn(performance, "now").mockReturnValue(0)
  const { pool, runningJobs, submitJob, finishJobs } = createPool(2)
  for (const startMs of [0, 60_000]) {
    clock.mockReturnValue(startMs)
    submitJob(pool.client(), "a")
    clock.mockReturnValue(startMs + 100)
    runningJobs[0].task.progress(5000)
    await finishJobs(1)
  }
  clock.mockRestore()
  expect(pool.bandwidth).toBeCloseTo(50_000)
})
