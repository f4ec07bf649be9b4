// The page on which a campaign is made.

import { element } from "../report/words.js";
import { send } from "./api.js";
import { AspectPicker } from "./aspect_picker.js";
import { CampaignForm } from "./campaign_form.js";
import { CodeArea } from "./code.js";
import { Draft } from "./draft.js";
import { listenForFiles } from "./file_pickers.js";
import { Launcher } from "./launch.js";
import { patch } from "./patch.js";
import { StoredNames } from "./stored_names.js";
import { UnusedFiles } from "./unused_files.js";

const byId = (id) => document.getElementById(id);

const { start, person, stored } = byId("draft").dataset;
const draft = new Draft(JSON.parse(start), `draft ${person} ${location.pathname}${location.search}`, () => {
  ({ fault, warnings } = draft.answer);
  drawAll();
});
const { state } = draft;
const teamField = byId("draft").querySelector("[name=team]");
const storedNames = new StoredNames(draft, JSON.parse(stored), teamField);
const launcher = new Launcher(draft, storedNames, (newFault, newWarnings, isAskedFor) => {
  fault = newFault;
  warnings = newWarnings;
  drawAll();
  if (isAskedFor) goTo(newFault);
});
let fault = null;
let warnings = [];
let chosenFile;
let wantsToml = false;

const isText = (name) => state.files[name]?.text != null;
const isFree = (site) => String(site.choices) !== site.declared;
const openFile = () => (isText(chosenFile) && chosenFile !== draft.aspectFile ? chosenFile : state.main);

function showChecking() {
  byId("checking").hidden = !draft.checking;
  byId("restored").hidden = true;
  toml.area.readOnly = state.edits.length > 0;
  launcher.outdate();
}

/** Lists what the page could not do. Unlike a fault of the campaign, that outlasts the next check. */
function showRefusals(refusals) {
  byId("refused").hidden = !refusals.length;
  byId("refused").replaceChildren(...refusals.map((refusal) => element("div", {}, refusal)));
}

const source = new CodeArea("source", (text) => {
  chosenFile = openFile();
  draft.setText(chosenFile, text);
  showChecking();
});
const aspect = new CodeArea("aspect", (text) => {
  draft.setText(draft.aspectFile, text);
  showChecking();
});
const toml = new CodeArea("toml", (campaign) => {
  wantsToml = true; // or it would give way to the form as soon as it is valid
  draft.setCampaign(campaign);
  showChecking();
});
const form = new CampaignForm("form", (path, kind, text) => {
  draft.edit(path, kind, text);
  showChecking();
});
const aspectPicker = new AspectPicker("aspect-choice", draft, showChecking, (error) => showRefusals([error.message]));
const unusedFiles = new UnusedFiles(draft, showFilesChanged, removeFile);

function showFilesChanged() {
  chosenFile = undefined;
  showChecking();
  drawFiles();
}

function removeFile(name) {
  if (state.files[name].isEdited && !confirm(`Remove ${name}, with what you typed in it?`)) return;
  draft.remove(name);
}

function notesFor(file) {
  const notes = new Map();
  const at = (line) => {
    if (!notes.has(line)) notes.set(line, { marks: [] });
    return notes.get(line);
  };
  for (const site of draft.answer.sites) {
    for (const mark of site.marks) {
      if (mark.file !== file) continue;
      at(mark.line).marks.push({ ...mark, isFree: isFree(site) });
      if (site.pinned) at(mark.line).note = `cannot change: ${site.pinned}`;
      else if (!mark.word) at(mark.line).note = "its double literals can become float";
    }
  }
  if (fault?.file === file && fault.line) at(fault.line).fault = fault.cause;
  return notes;
}

const showFile = (area, name, text) => area.show(text, notesFor(name), draft.answer.colours[name]);

function tabOf(name) {
  const open = isText(name)
    ? element("button", { type: "button", ariaPressed: String(name === openFile()) }, name)
    : element("span", {}, name);
  const remove = element("button", { type: "button", className: "remove", ariaLabel: `Remove ${name}` }, "×");
  const isUnused = draft.answer.unused.some((file) => file.name === name);
  const tab = element("span", { className: isUnused ? "tab unused" : "tab" }, open, remove);
  tab.dataset.key = name;
  return tab;
}

function drawFiles() {
  const names = Object.keys(state.files).filter((name) => name !== draft.aspectFile && (state.files[name].text !== "" || name !== state.main));
  patch(byId("tabs"), names.map(tabOf));
  const file = state.files[openFile()];
  source.area.readOnly = file?.text == null;
  byId("too-large").hidden = !file || file.text != null;
  showFile(source, openFile(), file?.text ?? "");
  unusedFiles.draw();
}

function choicesOf(site) {
  if (site.pinned) return "cannot change";
  return isFree(site) ? site.choices.join(", ") : `stays ${site.declared}`;
}

function siteEntry(site) {
  return element("li", { className: isFree(site) ? "free" : "quiet" }, element("code", {}, site.name), " ", choicesOf(site));
}

function drawAspect() {
  const { answer, aspectFile } = draft;
  aspectPicker.draw();
  aspect.holder.hidden = !aspectFile;
  byId("actions").hidden = !aspectFile;
  if (aspectFile) showFile(aspect, aspectFile, state.files[aspectFile].text);
  byId("space").textContent = answer.space ?? "";
  const sites = answer.space ? answer.sites : [];
  byId("sites").replaceChildren(...sites.map(siteEntry));
}

function drawCampaign() {
  const html = draft.answer.form;
  const asToml = wantsToml || html === null;
  byId("as-toml").ariaPressed = String(asToml);
  byId("as-form").ariaPressed = String(!asToml);
  form.holder.hidden = asToml;
  byId("guessed").hidden = !state.isPristine;
  byId("redraft").hidden = state.isPristine || !draft.answer.sites.length;
  toml.holder.hidden = !asToml;
  toml.area.readOnly = state.edits.length > 0;
  showFile(toml, state.file, state.campaign);
  if (!state.edits.length) form.show(html ?? "");
  form.showFault(fault);
}

function areaOf(file) {
  if (file === state.file) return toml;
  return file === draft.aspectFile ? aspect : source;
}

function goTo({ file, line, path, isAboutUnused }) {
  if (isAboutUnused) return byId("unused").focus();
  const control = form.holder.hidden ? null : form.controlAt(path);
  if (control) return control.focus();
  if (!line) return;
  if (file === state.file) wantsToml = true;
  else chosenFile = file;
  drawAll();
  areaOf(file).goTo(line);
}

function described(found) {
  if (!found.line && !form.controlAt(found.path)) return [new Text(found.message)];
  return [new Text(`${found.message} `), element("button", { type: "button", className: "link plain" }, "Go there")];
}

function drawAll() {
  drawFiles();
  drawAspect();
  drawCampaign();
  storedNames.draw();
  // An empty page is no mistake yet.
  const isShown = fault && (launcher.isBusy || state.files[state.main]?.text !== "" || state.campaign.includes("steps"));
  byId("problem").hidden = !isShown;
  patch(byId("problem"), isShown ? described(fault) : []);
  patch(byId("warnings"), warnings.map((warning) => element("li", { className: "notice warning" }, ...described(warning))));
  byId("checking").hidden = !draft.checking;
  launcher.outdate();
}

byId("problem").addEventListener("click", ({ target }) => {
  if (target.matches("button")) goTo(fault);
});
byId("warnings").addEventListener("click", ({ target, currentTarget }) => {
  if (target.matches("button")) goTo(warnings[[...currentTarget.children].indexOf(target.parentElement)]);
});

byId("tabs").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const name = target.parentElement.dataset.key;
  source.area.focus();
  if (target.matches(".remove")) removeFile(name);
  else chosenFile = name;
  showChecking();
  drawFiles();
});

for (const [id, wish] of [["as-form", false], ["as-toml", true]]) {
  byId(id).addEventListener("click", () => {
    wantsToml = wish;
    drawCampaign();
  });
}

byId("redraft").addEventListener("click", () => {
  draft.redraft();
  showChecking();
});

/** Takes pairs of a name and a file. */
async function addFiles(files) {
  document.activeElement.blur(); // the files may change the field that has the focus
  byId("checking").hidden = false;
  const [batch, refusals] = [[], []];
  for (const [name, file] of files) {
    const body = new FormData();
    body.append("file", file, name);
    try {
      batch.push([name, await send("POST", "/editor/files", body)]);
    } catch (error) {
      const cause = error instanceof TypeError ? "it could not be sent; for a folder, use “Add a folder”" : error.message;
      refusals.push(cause.startsWith(name) ? cause : `${name}: ${cause}`);
    }
  }
  draft.add(batch);
  showRefusals(refusals);
  showFilesChanged();
}

// Start waits for the files that are still on their way.
listenForFiles((files) => (launcher.uploads = Promise.allSettled([launcher.uploads]).then(() => addFiles(files))));

const submissionFields = { device: byId("device"), tags: byId("tags"), team: teamField };
for (const [name, field] of Object.entries(submissionFields)) {
  if (state[name]) field.value = state[name];
  if (field.selectedIndex === -1) field.selectedIndex = 0; // a team that the user may no longer submit to
  field.addEventListener("input", () => {
    state[name] = field.value;
    state.is_team_chosen ||= field === teamField;
    draft.keep();
    launcher.outdate();
  });
}

byId("start-over").addEventListener("click", () => {
  if (!confirm("Throw away what is on this page?")) return;
  draft.forget();
  location.reload();
});
addEventListener("beforeunload", (event) => {
  if (draft.isAtRisk) event.preventDefault();
});

byId("restored").hidden = !draft.isRestored;
draft.check();
drawAll();
