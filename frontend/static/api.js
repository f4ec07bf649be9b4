/** Send a change to the API. A refusal becomes an Error with the server's own words. */
export async function post(route, body) {
  // The server takes a cookie for a change only together with this header, which other sites cannot send.
  const response = await fetch(`/api/v1${route}`, { method: "POST", body, headers: { "X-Halfweave-Page": "1" } });
  const answer = await response.json().catch(() => ({ detail: `The server answers ${response.status}.` }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
