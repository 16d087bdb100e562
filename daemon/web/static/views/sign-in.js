import { post } from "../api.js";
import { card, h } from "../dom.js";
import { field, sending, submit } from "../forms.js";
import { poll } from "../live.js";

export function signInView() {
  const password = field({
    name: "password",
    label: "Password",
    type: "password",
    required: true,
    autocomplete: "current-password",
    autofocus: true,
  });
  const form = sending((typed) => post("session", typed).then(poll), password, submit("Sign in"));
  return { node: h("div.sign-in", card("Sign in", form)) };
}
