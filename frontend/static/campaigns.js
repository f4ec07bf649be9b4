// Keeps the list of campaigns up to date while any of them is under way, or waits for its figures.

import { pause, refresh } from "./api.js";

while (document.querySelector(".tag.queued, .tag.running, [data-pending]")) {
  await pause(3);
  // A new list would lose the reader's ticks and place.
  if (!document.querySelector("#list :checked, #list :focus")) await refresh();
}
