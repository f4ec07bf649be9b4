import { pause } from "./api.js";

while (document.querySelector(".tag.queued, .tag.running")) {
  await pause(3);
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  const list = new DOMParser().parseFromString(html, "text/html").getElementById("list");
  if (list) document.getElementById("list").replaceWith(list);
}
