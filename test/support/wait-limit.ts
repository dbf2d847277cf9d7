/** How long a test waits for something before it fails. Only a hang should reach this, however busy the machine is. */
export const WAIT_LIMIT_MS = Number(process.env.AWB_TEST_WAIT_MS ?? 60_000);
