// Keeps what is shown in step with the server, which tells the console nothing unasked.

const IDLE_MS = 30_000;
const POLL_MS = { first: 250, slowest: 3000 }; // it slows, to spare a key's rate limit

const changes = new BroadcastChannel("trivium.changes");

/** Calls back on returning to the page, on a change in another tab, and now and then.
 * @param {() => unknown} refresh */
export function whenStale(refresh) {
  let isRefreshing = false;
  async function check() {
    if (document.hidden || isRefreshing) return;
    isRefreshing = true;
    try {
      await refresh();
    } catch {
      // No one asked for this, so what is shown stays, and the next check tries again.
    }
    isRefreshing = false;
  }
  changes.addEventListener("message", check);
  addEventListener("focus", check);
  document.addEventListener("visibilitychange", check);
  setInterval(check, IDLE_MS);
}

export function tellOtherTabs() {
  changes.postMessage(null);
}

/** Returns a function that starts repeating `step`, for as long as the work is in sight.
 * @param {Element} element @param {() => unknown} step @param {() => boolean} isUnderWay */
export function poller(element, step, isUnderWay) {
  let timer = 0;
  /** @param {number} delay */
  function wait(delay) {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      if (!element.isConnected || !isUnderWay()) return;
      try {
        await step();
      } catch {
        // A server that is restarting takes its work up again.
      }
      wait(Math.min(delay * 1.3, POLL_MS.slowest));
    }, delay);
  }
  return () => wait(POLL_MS.first);
}
