// The campaign file as a form. The server renders it, and each control names the path of its value.

import { element } from "../report/words.js";

export class CampaignForm {
  /** `onEdit` takes the path of a value, the kind of its field, and the new text. */
  constructor(id, onEdit) {
    this.holder = document.getElementById(id);
    this.onEdit = onEdit;
    // A field that adds a key is read only when it is finished, and all others at each keystroke.
    const addsKey = (control) => control.dataset.kind === "new";
    this.holder.addEventListener("input", ({ target }) => {
      if (!addsKey(target)) this.edit(target);
    });
    this.holder.addEventListener("focusout", ({ target }) => {
      if (addsKey(target)) this.edit(target);
    });
    this.holder.addEventListener("keydown", ({ target, key }) => {
      if (key === "Enter" && addsKey(target)) this.edit(target);
    });
  }

  get controls() {
    return [...this.holder.querySelectorAll("[data-path]")];
  }

  /** Finds the control of that value, or else the nearest that holds it or is held by it. */
  controlAt(path) {
    let nearest = null;
    let longest = 0;
    for (const control of this.controls) {
      const shared = JSON.parse(control.dataset.path).slice(0, path.length);
      const matches = control.dataset.kind !== "new" && shared.every((key, index) => key === path[index]);
      if (matches && shared.length > longest) {
        nearest = control;
        longest = shared.length;
      }
    }
    return nearest;
  }

  /** The control that is being typed in stays as it is. */
  replace(html) {
    const typing = this.controls.find((control) => control === document.activeElement);
    const { value, selectionStart, selectionEnd } = typing ?? {};
    if (typing) typing.dataset.isGone = "";
    this.holder.innerHTML = html;
    const successor = this.controls.find((control) => control.dataset.path === typing?.dataset.path);
    successor?.focus({ preventScroll: true });
    if (successor?.type === "text") {
      successor.value = value;
      successor.setSelectionRange(selectionStart, selectionEnd);
    }
  }

  showFault(fault) {
    for (const old of this.holder.querySelectorAll(".fault")) old.remove();
    for (const control of this.controls) control.ariaInvalid = null;
    const control = fault ? this.controlAt(fault.path) : null;
    if (!control) return;
    control.ariaInvalid = "true";
    control.closest(".fields").append(element("p", { className: "fault" }, fault.cause));
  }

  edit(control) {
    const { path, kind } = control.dataset;
    if ("isGone" in control.dataset || (kind === "new" && !control.value.trim())) return;
    let text = control.value;
    if (kind === "flag") text = control.checked ? "true" : "";
    this.onEdit(JSON.parse(path), kind, text);
    if (kind === "new") control.value = "";
  }
}
