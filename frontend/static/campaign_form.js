// The campaign file as a form. The server renders it, and each control names the path of its value.

import { element } from "../report/words.js";
import { patch } from "./patch.js";

const SHIFTING = ["repeat", "up", "down", "remove"]; // after these, a step's path may be another's

/** A field that adds a key is read only when it is finished, and all others at each keystroke. */
const addsKey = (control) => ["constant", "buffer"].includes(control.dataset.kind);

export class CampaignForm {
  /** `onEdit` takes the path of a value, the kind of its field or button, and the new text. */
  constructor(id, onEdit) {
    this.holder = document.getElementById(id);
    this.onEdit = onEdit;
    this.holder.addEventListener("input", ({ target }) => {
      if (target.dataset.path && !addsKey(target)) this.edit(target);
    });
    this.holder.addEventListener("focusout", ({ target }) => {
      if (addsKey(target)) this.add(target);
    });
    this.holder.addEventListener("keydown", ({ target, key }) => {
      if (key === "Enter" && addsKey(target)) this.add(target);
    });
    this.holder.addEventListener("click", ({ target }) => {
      if (target.matches("button[data-path]")) this.press(target);
    });
  }

  get controls() {
    return [...this.holder.querySelectorAll(":is(input, select)[data-path]")].filter((control) => !addsKey(control));
  }

  /** Finds the control of that value, or else the nearest that holds it or is held by it. */
  controlAt(path) {
    let nearest = null;
    let longest = 0;
    for (const control of this.controls) {
      const shared = JSON.parse(control.dataset.path).slice(0, path.length);
      if (shared.every((key, index) => key === path[index]) && shared.length > longest) {
        nearest = control;
        longest = shared.length;
      }
    }
    return nearest;
  }

  show(html) {
    const template = element("template", { innerHTML: html });
    const { pressed } = this;
    const before = new Set(this.controls);
    this.pressed = null;
    // A button that is about to go must not be kept for its focus.
    const mayMoveFocus = pressed && [pressed.button, document.body].includes(document.activeElement);
    if (mayMoveFocus) pressed.button.blur();
    patch(this.holder, template.content.childNodes);
    if (mayMoveFocus) this.successorOf(pressed, before)?.focus();
  }

  /** Where the keyboard goes on after a button: with the step that has moved, or in the first new field. */
  successorOf({ button, kind, label, nth, section }, before) {
    if (["up", "down"].includes(kind)) return this.buttonsCalled(label)[nth] ?? section;
    if (kind === "remove") return section;
    return this.controls.find((control) => !before.has(control)) ?? button;
  }

  buttonsCalled(label) {
    return [...this.holder.querySelectorAll("button")].filter((button) => button.ariaLabel === label);
  }

  showFault(fault) {
    const control = fault ? this.controlAt(fault.path) : null;
    for (const old of this.holder.querySelectorAll(".fault")) old.remove();
    for (const other of this.controls) other.ariaInvalid = other === control ? "true" : null;
    control?.closest(".fields").append(element("p", { className: "fault" }, fault.cause));
  }

  edit(control) {
    const { path, kind } = control.dataset;
    let text = control.value;
    if (kind === "flag") text = control.checked ? "true" : "";
    this.onEdit(JSON.parse(path), kind, text);
  }

  add(field) {
    if (!field.value.trim()) return;
    this.edit(field);
    field.value = "";
  }

  press(button) {
    const { path, kind, text = "" } = button.dataset;
    const section = button.closest("fieldset");
    const label = button.ariaLabel;
    this.pressed = { button, kind, section, label, nth: this.buttonsCalled(label).indexOf(button) };
    if (SHIFTING.includes(kind) && JSON.parse(path)[0] === "steps") section.inert = true; // until the form is shown again
    this.onEdit(JSON.parse(path), kind, kind === "launch" ? button.parentElement.querySelector("select").value : text);
  }
}
