// Determines why the operating system or its dynamic loader could not start the native tool.
import { existsSync, readFileSync, statSync } from "node:fs"
import { describeSystemError, tryOrUndefined } from "../support/errors.ts"

export interface StartFailure {
  cause: string
  /** It is absent if the remedy is to compile the tool on this machine. */
  remedy?: string
}

/** The exit status of the tool's own errors. */
const TOOL_ERROR_STATUS = 1
const ANY_EXECUTE_PERMISSION = 0o111
/** macOS reports an executable for another architecture with this number, for which Node.js has no name. */
const DARWIN_EBADARCH = -86
const WRONG_PLATFORM_CAUSE = `it is not an executable for ${process.platform}-${process.arch}, or it is corrupt`

/** The NTSTATUS values with which Windows ends a process that it cannot load. */
const WINDOWS_LOADER_CAUSES = new Map([
  [0xc000007b, WRONG_PLATFORM_CAUSE],
  [0xc0000135, "a DLL that it requires is missing"],
  [0xc0000139, "it requires a newer version of Windows"],
])

/** The names in `process.arch` for the values of ELF's `e_machine`. */
const ELF_ARCHITECTURES = new Map([
  [3, "ia32"],
  [21, "ppc64"],
  [22, "s390x"],
  [40, "arm"],
  [62, "x64"],
  [183, "arm64"],
  [243, "riscv64"],
  [258, "loong64"],
])
const ELF_BYTE_ORDER_OFFSET = 5
const ELF_BIG_ENDIAN = 2
const ELF_MACHINE_OFFSET = 18
/** Linkers put the path of the dynamic loader directly after the program headers, within this many bytes. */
const HEADER_BYTES = 4096

/** Returns the version of the system's glibc, or undefined if it has another C library. */
function getGlibcVersion(): string | undefined {
  return (process.report.getReport() as { header: { glibcVersionRuntime?: string } }).header.glibcVersionRuntime
}

/** On Linux, checks the file's format, its architecture and its dynamic loader. */
function diagnoseExecutable(path: string): StartFailure | undefined {
  const header = process.platform === "linux" && tryOrUndefined(() => readFileSync(path).subarray(0, HEADER_BYTES))
  if (!header) return undefined
  const headerText = header.toString("latin1")
  if (headerText.startsWith("#!")) return undefined
  if (!headerText.startsWith("\x7fELF") || header.length < HEADER_BYTES) return { cause: WRONG_PLATFORM_CAUSE }

  const isBigEndian = header[ELF_BYTE_ORDER_OFFSET] === ELF_BIG_ENDIAN
  const machine = isBigEndian ? header.readUInt16BE(ELF_MACHINE_OFFSET) : header.readUInt16LE(ELF_MACHINE_OFFSET)
  const architecture = ELF_ARCHITECTURES.get(machine) ?? `ELF machine ${machine}`
  if (architecture !== process.arch)
    return { cause: `it was compiled for ${architecture}, but this system is ${process.arch}` }

  const loaderPath = /\/[\w./+-]*\/ld[\w.-]*\.so[.\d]*/.exec(headerText)?.[0]
  if (!loaderPath || existsSync(loaderPath)) return undefined
  const cause = `its dynamic loader ${loaderPath} is missing`
  if (loaderPath.includes("ld-musl")) return { cause: `${cause}, because it was compiled for a system with musl` }
  if (getGlibcVersion()) return { cause }
  return { cause: `${cause}. It requires a system with glibc, such as Debian, but this one has musl, as Alpine does` }
}

/** Recognizes the messages of the dynamic loaders of glibc, musl and macOS. */
function diagnoseLoaderMessage(stderr: string): StartFailure | undefined {
  const glibcVersions = Array.from(stderr.matchAll(/version `GLIBC_([\d.]+)' not found/g), ([, version]) => version)
  if (glibcVersions.length > 0) {
    const requiredVersion = glibcVersions.sort(new Intl.Collator("en", { numeric: true }).compare).at(-1)
    return { cause: `it requires glibc ${requiredVersion}, but this system has ${getGlibcVersion() ?? "an older one"}` }
  }
  const library =
    /(?:while loading shared libraries:|^Error loading shared library|Library not loaded:) ([^\s:]+)/m.exec(stderr)?.[1]
  if (library) return { cause: `the shared library ${library} is missing or invalid. Install it, or compile the tool` }
  const message =
    /^(?:Error relocating |dyld(?:\[\d+\])?: |.*: symbol lookup error: |.*: version `.*' not found).*/m.exec(
      stderr,
    )?.[0]
  return message ? { cause: `this system's libraries are not the versions that it requires (${message})` } : undefined
}

/** Explains an error of `spawn`. The file at `path` exists. */
export function diagnoseSpawnError(path: string, error: NodeJS.ErrnoException): StartFailure {
  if (error.code === "EACCES" || error.code === "EPERM") {
    const status = statSync(path)
    if (!status.isFile()) return { cause: "it is not a file", remedy: "Set THEIA_NATIVE to the path of the executable" }
    if (process.platform !== "win32" && !(status.mode & ANY_EXECUTE_PERMISSION))
      return { cause: "it has no execute permission", remedy: `Run: chmod +x "${path}"` }
    return {
      cause: "this user may not execute it, or its file system is mounted noexec",
      remedy: "Copy its directory to a file system that allows executables, and set THEIA_NATIVE to the copied tool",
    }
  }
  const failure = diagnoseExecutable(path)
  if (failure) return failure
  if (error.code === "ENOENT") return { cause: "its dynamic loader or interpreter is missing" }
  if (["ENOEXEC", "EFTYPE", "UNKNOWN"].includes(error.code ?? "") || error.errno === DARWIN_EBADARCH)
    return { cause: WRONG_PLATFORM_CAUSE }
  return {
    cause: describeSystemError(error) ?? error.message,
    remedy: "Check the system's limits on processes, open files and memory",
  }
}

/** Explains an exit without a result, or returns undefined if the tool did start. `status` is null after a signal. */
export function diagnoseExit(path: string, status: number | null, stderr: string): StartFailure | undefined {
  const windowsCause = status === null ? undefined : WINDOWS_LOADER_CAUSES.get(status)
  if (windowsCause) return { cause: windowsCause }
  const loaderFailure = diagnoseLoaderMessage(stderr)
  // glibc passes a file that the kernel cannot execute to /bin/sh, which then fails to parse it. In contrast, a tool for
  // another architecture that reports its own error has run under an emulator.
  return loaderFailure ?? (status === TOOL_ERROR_STATUS ? undefined : diagnoseExecutable(path))
}
