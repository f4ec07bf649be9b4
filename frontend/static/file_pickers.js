// The ways to add files to the editor: its two pickers, and dropping them on the page.

const isHidden = (name) => /(^|\/)\./.test(name);

/** A file in a picked folder is named from inside that folder. */
const nameOf = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;

/** A form has file fields of its own, which take what is dropped on them. */
const dropsFiles = (event) => event.dataTransfer.types.includes("Files") && !event.target.closest?.("form");

/** `addFiles` takes a list of pairs, each of a name and a file. */
export function listenForFiles(addFiles) {
  for (const id of ["files", "folder"]) {
    document.getElementById(id).addEventListener("change", ({ target }) => {
      const named = [...target.files].map((file) => [nameOf(file), file]);
      target.value = "";
      addFiles(named.filter(([name]) => !isHidden(name)));
    });
  }
  document.addEventListener("dragover", (event) => {
    if (dropsFiles(event)) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    if (!dropsFiles(event)) return;
    event.preventDefault();
    addFiles([...event.dataTransfer.files].map((file) => [file.name, file]));
  });
}
