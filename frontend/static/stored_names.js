// The names under which the editor's kernel and aspect are stored when the campaign starts.

const byId = (id) => document.getElementById(id);
const baseName = (file) => file.slice(file.lastIndexOf("/") + 1).slice(-100);
const stemOf = (file) => baseName(file).replace(/\.\w+$/, "");

/** Adds a number to a name, before its ending, until `isTaken` no longer holds. */
export function freeName(name, isTaken) {
  let free = name;
  for (let number = 2; isTaken(free); number += 1) free = name.replace(/(\.\w+)?$/, `-${number}$1`);
  return free;
}

export class StoredNames {
  /** `stored` has the names that there are, by "kernel" or "aspect" and by team. */
  constructor(draft, stored, teamField) {
    Object.assign(this, { draft, stored, teamField });
    const keep = () => {
      draft.keep();
      this.draw();
    };
    byId("kernel-name").addEventListener("input", ({ target }) => {
      draft.state.kernel_name = target.value;
      keep();
    });
    byId("aspect-name").addEventListener("input", ({ target }) => {
      draft.state.aspects[draft.aspectFile] = { ...this.aspect, name: target.value };
      keep();
    });
    teamField.addEventListener("input", () => this.draw());
  }

  /** What is known of the aspect in use: the `id` of the stored one that it came from, its `name`, and `isNew`. */
  get aspect() {
    return this.draft.state.aspects[this.draft.aspectFile] ?? {};
  }

  isStored(kind, name) {
    return this.stored[kind][this.teamField.value]?.includes(name) ?? false;
  }

  /** Files that are called kernel.cl or aspect.lara are seldom versions of each other, so those go by the kernel's function. */
  get defaults() {
    const { main, parameters } = this.draft.state;
    const [firstKernel] = Object.keys(parameters);
    let kernel = baseName(main);
    if (firstKernel && /^kernels?$/i.test(stemOf(main))) kernel = kernel.replace(/^\w+/, firstKernel.match(/(\w+)(<|$)/)?.[1] ?? "kernel");
    let aspect = baseName(this.draft.aspectFile ?? "");
    if (/^aspect(-\d+)?$/i.test(stemOf(aspect))) aspect = `${stemOf(this.draft.state.kernel_name.trim() || kernel)}.lara`;
    if (this.aspect.isNew) aspect = freeName(aspect, (name) => this.isStored("aspect", name));
    return { kernel, aspect };
  }

  get typed() {
    return { kernel: this.draft.state.kernel_name, aspect: this.aspect.name ?? "" };
  }

  get names() {
    const { typed, defaults } = this;
    return { kernel: typed.kernel.trim() || defaults.kernel, aspect: typed.aspect.trim() || defaults.aspect };
  }

  draw() {
    const { typed, defaults, names } = this;
    const kinds = this.draft.aspectFile ? ["kernel", "aspect"] : ["kernel"];
    byId("aspect-name").parentElement.hidden = !kinds.includes("aspect");
    const fates = kinds.map((kind) => {
      const field = byId(`${kind}-name`);
      field.placeholder = defaults[kind];
      if (field.value !== typed[kind] && field !== document.activeElement) field.value = typed[kind];
      if (this.isStored(kind, names[kind])) return `If the ${kind} differs from the stored ${names[kind]}, it becomes its next version.`;
      return `The ${kind} is stored as a new entry, ${names[kind]}.`;
    });
    byId("stored-as").textContent = fates.join(" ");
  }
}
