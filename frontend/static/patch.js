// Brings a part of the page up to date in place, so that its fields keep their focus, their undo and their open lists.

const hasFocus = (node) => node.contains(document.activeElement);

/** Nodes with the same key take each other's place, in their order. */
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.dataset?.path ?? node.className ?? ""}`;

/** Makes the children of `holder` like `wanted`. What has the focus is never moved, removed or changed. */
export function patch(holder, wanted) {
  const unmatched = new Map();
  for (const child of holder.childNodes) unmatched.set(keyOf(child), [...(unmatched.get(keyOf(child)) ?? []), child]);
  const nodes = [...wanted].map((fresh) => {
    const old = unmatched.get(keyOf(fresh))?.shift();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  const leftOver = new Set([...unmatched.values()].flat());
  for (const node of leftOver) if (!hasFocus(node)) node.remove();
  let next = holder.firstChild;
  for (const node of nodes) {
    while (leftOver.has(next)) next = next.nextSibling;
    if (node === next || hasFocus(node)) next = node.nextSibling;
    else holder.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  const isField = old.matches("input, select");
  if (isField && hasFocus(old)) return;
  // A field with no path is the user's alone.
  const { value, checked } = "path" in old.dataset ? fresh : old;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const attribute of fresh.attributes) {
    if (old.getAttribute(attribute.name) !== attribute.value) old.setAttribute(attribute.name, attribute.value);
  }
  patch(old, fresh.childNodes);
  if (!isField) return;
  if (old.value !== value) old.value = value;
  if (old.selectedIndex === -1) old.selectedIndex = 0;
  if (old.type === "checkbox") old.checked = checked;
}
