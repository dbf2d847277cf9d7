// Undoes what earlier files of this worker have faked. A file skips its own `afterAll` when a filter leaves out all its tests.
import { vi } from "vitest";

vi.useRealTimers();
vi.unstubAllEnvs();
vi.unstubAllGlobals();
