// The ways to add files to the editor: its two pickers, and dropping them on the page.

const isHidden = (name) => /(^|\/)\./.test(name);

/** A file in a picked folder is named from inside that folder. */
const nameOf = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;

/** A form has file fields of its own, which take what is dropped on them. */
const dropsFiles = (event) => event.dataTransfer.types.includes("Files") && !event.target.closest?.("form");

/** An archive is a whole campaign, so it goes to the form that uploads one. */
function upload(field, archive) {
  const chosen = new DataTransfer();
  chosen.items.add(archive);
  field.files = chosen.files;
  field.form.elements.team.value = document.querySelector("#draft [name=team]").value;
  field.form.scrollIntoView({ block: "center" });
  field.form.requestSubmit();
}

/** `addFiles` takes a list of pairs, each of a name and a file. */
export function listenForFiles(addFiles) {
  function take(named) {
    const field = document.getElementById("archive");
    if (field && named.length === 1 && /\.zip$/i.test(named[0][0])) upload(field, named[0][1]);
    else addFiles(named);
  }

  for (const id of ["files", "folder"]) {
    document.getElementById(id).addEventListener("change", ({ target }) => {
      const named = [...target.files].map((file) => [nameOf(file), file]);
      target.value = "";
      take(named.filter(([name]) => !isHidden(name)));
    });
  }
  document.addEventListener("dragover", (event) => {
    if (dropsFiles(event)) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    if (!dropsFiles(event)) return;
    event.preventDefault();
    take([...event.dataTransfer.files].map((file) => [file.name, file]));
  });
}
