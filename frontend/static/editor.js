// The page on which a campaign is made.

import { element } from "../report/words.js";
import { send } from "./api.js";
import { CampaignForm } from "./campaign_form.js";
import { CodeArea } from "./code.js";
import { Draft } from "./draft.js";
import { listenForFiles } from "./file_pickers.js";
import { Launcher } from "./launch.js";

const byId = (id) => document.getElementById(id);
const FIRST_ASPECT = `aspectdef Mine
  // What no rule reaches stays as it is, and a later rule wins.
  select vardecl end
  apply exec tune(); end

  // select vardecl{isAccumulator} end
  // apply exec keep(); end
end
`;

const { start, person } = byId("draft").dataset;
const draft = new Draft(JSON.parse(start), `draft ${person} ${location.pathname}${location.search}`, () => {
  ({ fault, warnings } = draft.answer);
  drawAll();
});
const { state } = draft;
const launcher = new Launcher(draft, (newFault, newWarnings, isAskedFor) => {
  fault = newFault;
  warnings = newWarnings;
  drawAll();
  if (isAskedFor) goTo(newFault);
});
let fault = null;
let warnings = [];
let chosenFile;
let wantsToml = false;

const folderOf = (name) => name.slice(0, name.lastIndexOf("/") + 1);
const isText = (name) => state.files[name]?.text != null;
const isFree = (site) => String(site.choices) !== site.declared;

/** The campaign's aspect, if that is a text on this page. */
function aspectFile() {
  const name = folderOf(state.file) + draft.answer.aspect;
  return isText(name) ? name : undefined;
}

const openFile = () => (isText(chosenFile) && chosenFile !== aspectFile() ? chosenFile : state.main);

function showChecking() {
  byId("checking").hidden = false;
  byId("restored").hidden = true;
  toml.area.readOnly = state.edits.length > 0;
  launcher.outdate();
}

const source = new CodeArea("source", (text) => {
  draft.setText(openFile(), text);
  showChecking();
});
const aspect = new CodeArea("aspect", (text) => {
  draft.setText(aspectFile(), text);
  showChecking();
});
const toml = new CodeArea("toml", (campaign) => {
  draft.change({ campaign, isPristine: false, isEdited: true });
  showChecking();
});
const form = new CampaignForm("form", (path, kind, text) => {
  draft.edit(path, kind, text);
  showChecking();
});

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
      if (site.pinned) at(mark.line).note = `pinned: ${site.pinned}`;
      else if (!mark.word) at(mark.line).note = "its double literals are a site";
    }
  }
  if (fault?.file === file && fault.line) at(fault.line).fault = fault.cause;
  return notes;
}

function drawFiles() {
  const tab = (name) => {
    const open = isText(name)
      ? element("button", { type: "button", ariaPressed: String(name === openFile()) }, name)
      : element("span", {}, name);
    const remove = element("button", { type: "button", className: "remove", ariaLabel: `Remove ${name}` }, "×");
    open.onclick = () => {
      chosenFile = name;
      drawFiles();
      source.area.focus();
    };
    remove.onclick = () => {
      if (isText(name) && !state.files[name].digest && !confirm(`Remove ${name}, with what you typed in it?`)) return;
      draft.remove(name);
      showChecking();
      drawFiles();
    };
    return element("span", { className: "tab" }, open, remove);
  };
  const names = Object.keys(state.files).filter((name) => name !== aspectFile() && state.files[name].text !== "");
  byId("tabs").replaceChildren(...names.map(tab));
  const text = state.files[openFile()]?.text;
  source.area.readOnly = text == null;
  source.show(text ?? "", notesFor(openFile()));
}

function choicesOf(site) {
  if (site.pinned) return "pinned";
  return isFree(site) ? site.choices.join(", ") : `stays ${site.declared}`;
}

function siteEntry(site) {
  return element("li", { className: isFree(site) ? "free" : "quiet" }, element("code", {}, site.name), " ", choicesOf(site));
}

function drawAspect() {
  const { answer } = draft;
  const file = aspectFile();
  byId("aspect-choice").value = file ? "own" : (answer.aspect ?? "");
  aspect.holder.hidden = !file;
  byId("actions").hidden = !file;
  if (file) aspect.show(state.files[file].text, notesFor(file));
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
  toml.show(state.campaign, notesFor(state.file));
  if (!state.edits.length) form.replace(html ?? "");
  form.showFault(fault);
}

function areaOf(file) {
  if (file === state.file) return toml;
  return file === aspectFile() ? aspect : source;
}

function goTo({ file, line, path }) {
  const control = form.holder.hidden ? null : form.controlAt(path);
  if (control) return control.focus();
  if (!line) return;
  if (file === state.file) wantsToml = true;
  else chosenFile = file;
  drawAll();
  areaOf(file).goTo(line);
}

function described(found) {
  if (!found.line && !form.controlAt(found.path)) return [found.message];
  return [found.message, " ", element("button", { type: "button", className: "link plain", onclick: () => goTo(found) }, "Go there")];
}

function drawAll() {
  drawFiles();
  drawAspect();
  drawCampaign();
  // An empty page is no mistake yet.
  const isShown = fault && (launcher.isBusy || state.files[state.main]?.text !== "" || state.campaign.includes("steps"));
  byId("problem").hidden = !isShown;
  byId("problem").replaceChildren(...(isShown ? described(fault) : []));
  byId("warnings").replaceChildren(...warnings.map((warning) => element("li", { className: "notice warning" }, ...described(warning))));
  byId("checking").hidden = !draft.checking;
  launcher.outdate();
}

for (const [id, wish] of [["as-form", false], ["as-toml", true]]) {
  byId(id).addEventListener("click", () => {
    wantsToml = wish;
    drawCampaign();
  });
}

byId("redraft").addEventListener("click", () => {
  if (!confirm("Replace the campaign with a new draft from the kernel?")) return;
  draft.change({ isPristine: true, isEdited: false, edits: [] });
  showChecking();
});

byId("aspect-choice").addEventListener("change", async ({ target }) => {
  const { value, dataset } = target.selectedOptions[0];
  const folder = folderOf(state.file);
  let name = value;
  if (dataset.id) {
    const stored = await send("GET", `/api/v1/aspects/${dataset.id}`);
    name = `stored-${stored.id}.lara`;
    state.files[folder + name] = { text: stored.text };
    state.aspect = dataset.id;
  } else if (value === "own") {
    const existing = Object.keys(state.files).find((file) => file.endsWith(".lara") && file.startsWith(folder));
    name = existing?.slice(folder.length) ?? "aspect.lara";
    state.files[folder + name] ??= { text: FIRST_ASPECT };
  }
  draft.edit(["aspect"], "text", name);
  showChecking();
});

/** Takes pairs of a name and a file. */
async function addFiles(files) {
  byId("checking").hidden = false;
  let refusal;
  for (const [name, file] of files) {
    try {
      await draft.add(name, file);
      if (name.endsWith(".lara") && !draft.answer.aspect && !files.some(([other]) => /\.(toml|json)$/i.test(other))) {
        draft.edit(["aspect"], "text", name);
      }
    } catch (error) {
      refusal = `${name}: ${error instanceof TypeError ? "it could not be sent; for a folder, use “Add a folder”" : error.message}`;
    }
  }
  const checked = draft.change();
  showChecking();
  drawFiles();
  await checked;
  if (refusal) launcher.show({ message: refusal, path: [] }, []);
}

listenForFiles(addFiles);

const submissionFields = { device: byId("device"), tags: byId("tags"), team: byId("draft").querySelector("[name=team]") };
for (const [name, field] of Object.entries(submissionFields)) {
  if (state[name]) field.value = state[name];
  field.addEventListener("input", () => {
    state[name] = field.value;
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
