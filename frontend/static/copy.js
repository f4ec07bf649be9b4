// A button with `data-copy` copies the text of the element with that id, and says so in the status beside it.

async function copy(source) {
  const isField = "value" in source;
  if (isField) source.select();
  else getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(isField ? source.value : source.textContent);
    return true;
  } catch {
    // Browsers have no `navigator.clipboard` on plain HTTP beyond this machine.
    return document.execCommand("copy");
  }
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button[data-copy]");
  if (!button) return;
  const isCopied = await copy(document.getElementById(button.dataset.copy));
  button.parentElement.querySelector("[role=status]").textContent = isCopied ? "Copied." : "It is selected. Press Ctrl+C to copy it.";
});
