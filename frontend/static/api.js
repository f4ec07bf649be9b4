// Requests to the server, for the scripts of all pages.

/** Send a change. A refusal becomes an Error with the server's own words. */
export async function send(method, address, body) {
  // The server takes a cookie for a change only together with this header, which other sites cannot send.
  const headers = { "X-Halfweave-Page": "1" };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(address, { method, body, headers });
  const answer = await response.json().catch(() => ({ detail: `The server answers ${response.status}.` }));
  if (response.headers.has("WWW-Authenticate")) throw new Error("You are signed out. Sign in in another tab, and try again.");
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

const liveParts = () => [...document.querySelectorAll("[data-live]")];
// Each part as the server last sent it. One that is still the same is left alone, so an open menu stays open.
const asSent = new Map(liveParts().map((part) => [part.id, part.outerHTML]));
const isBeingEdited = (part) => [...part.querySelectorAll("input[type=text], textarea")].some((field) => field.value !== field.defaultValue);
let lastRefresh = Promise.resolve();

async function refreshNow() {
  const html = await fetch(location.href).then((response) => (response.ok ? response.text() : ""), () => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of liveParts()) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.outerHTML === asSent.get(part.id) || isBeingEdited(part)) continue;
    asSent.set(part.id, fresh.outerHTML);
    part.replaceWith(fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
  return html !== "";
}

/**
 * Bring the parts of the page that are marked `data-live` up to date, and say whether that worked. What is typed stays.
 * Refreshes take turns, so that an older answer never replaces a newer one.
 */
export const refresh = () => (lastRefresh = lastRefresh.then(refreshNow, refreshNow));

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
