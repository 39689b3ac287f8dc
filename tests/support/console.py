"""Working the console as a person does."""

from tests.support.fees import publish, sources
from towline_cli.checks import until


def sign_in(page, stack, token=None, place=""):
    page.goto(f"{stack.url}/console#{place}")
    page.get_by_label("Token").fill(token or stack.admin_token)
    page.keyboard.press("Enter")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def confirm(scope, name, verb=None, **fields):
    button(scope, name).click()
    dialog = getattr(scope, "page", scope).get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(label).fill(text)
    button(dialog, verb or name).click()
    return dialog


def accepted(stack, fee, tenant, **changes):
    event_id = publish(stack.api, fee, tenantId=tenant, **changes)
    until("the source", lambda: sources(stack.api, fee, tenant))
    return event_id
