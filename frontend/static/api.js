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

/** Bring the parts of the page that are marked `data-live` up to date. What is typed elsewhere stays. */
export async function refresh() {
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
