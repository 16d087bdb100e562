// A form in a dialog. It stays open, with all that was typed, until the daemon has taken it.

import { button, fill, h } from "./dom.js";
import { changed } from "./live.js";
import { notice } from "./status.js";

export function field({ name, label, hint, options, suggestions, ...attributes }) {
  const list =
    suggestions &&
    h(
      "datalist",
      { id: `${name}-list` },
      suggestions.map((value) => h("option", { value })),
    );
  const option = ([value, words]) =>
    h("option", { value, selected: value === attributes.value }, words);
  const input = options
    ? h("select", { name, required: attributes.required }, options.map(option))
    : h("input", {
        name,
        list: list?.id,
        autocomplete: "off",
        ...attributes,
      });
  if (attributes.type === "checkbox") return h("label.tick", input, h("span", label));
  const optional = !attributes.required && h("i", " optional");
  return h("label.field", h("span", label, optional), input, list, hint && h("small", hint));
}

// A browser's own number field would take 12,4 for 124.
function number(typed, label) {
  const text = typed.normalize("NFKC").replace("−", "-");
  if (/^-?[1-9]\d{0,2}[.,]\d{3}$/.test(text)) {
    throw new Error(
      `${label}: ${text} could mean two things. Write ${text.replace(/[.,]/, "")} if it is thousands, or ${text}0 if it is decimals.`,
    );
  }
  if (!/^-?\d*[.,]?\d+$/.test(text))
    throw new Error(`${label}: write one number, such as 1200 or 12.5.`);
  return Number(text.replace(",", "."));
}

// By name. What is left empty is null.
function values(form) {
  const value = (input) => {
    if (input.type === "checkbox") return input.checked;
    if (input.value.trim() === "") return null;
    return input.dataset.number
      ? number(input.value.trim(), input.dataset.number)
      : input.value.trim();
  };
  return Object.fromEntries(
    [...form.elements].filter((each) => each.name).map((each) => [each.name, value(each)]),
  );
}

// `send` takes the values. Whatever it throws is shown above the form's buttons.
export function sending(send, fields, ...buttons) {
  const problem = h("div", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const submit = form.querySelector("[type=submit]");
    submit.disabled = true;
    fill(problem);
    try {
      await send(values(form));
    } catch (error) {
      fill(problem, notice("critical", error.message)).scrollIntoView({ block: "nearest" });
    }
    submit.disabled = false;
  };
  const form = h("form", { onsubmit }, fields, problem, h("div.buttons", buttons));
  return form;
}

export const submit = (words) => h("button.main", { type: "submit" }, words);

// `send` gives the sentences that confirm it, and any warnings.
export function openForm({ title, about, fields, more = [], action = "Save", send }) {
  let isSending = false;
  // The answer may be that a pump has not stopped, so nothing closes it before that.
  const onclose = () => (isSending ? dialog.showModal() : dialog.remove());
  const dialog = h("dialog", { "aria-label": title, onclose });
  const close = () => dialog.close();
  const confirm = async (typed) => {
    isSending = true;
    const { said, warnings = [] } = await send(typed).finally(() => {
      isSending = false;
      changed();
    });
    const done = button("Done", close, "main");
    fill(
      dialog,
      h("h2", title),
      h(
        "div.said",
        { role: "status" },
        warnings.map((each) => notice("critical", each)),
        said.map((each) => h("p", each)),
      ),
      h("div.buttons", done),
    );
    done.focus();
  };
  const group = (each) => h("div.fields", each.map(field));
  const rest = more.length > 0 && h("details", h("summary", "More"), group(more));
  const form = sending(confirm, [group(fields), rest], submit(action), button("Cancel", close));
  document.body.append(fill(dialog, h("h2", title), about && h("p", about), form));
  dialog.showModal();
}
