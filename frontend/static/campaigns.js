import { pause, refresh } from "./api.js";

while (document.querySelector(".tag.queued, .tag.running")) {
  await pause(3);
  await refresh();
}
