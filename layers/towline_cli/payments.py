"""A clerk's commands for the money that moves: payments and refunds. They belong to `towline bill`."""

import re
from typing import Any

import click

from towline_cli.api import connect, path
from towline_cli.billing import bill as bill
from towline_cli.billing import bill_path, of_a_bill, reason_option
from towline_cli.options import A_DAY, Command, tenant_of, tenant_option
from towline_cli.output import fields, json_option, say, show, show_list, table

ENTRY_COLUMNS = ("status", "amount", "paidOn", "postingDate", "reference", "recordedBy", "reason")


def transfer_options(command: Command) -> Command:
    for option in (
        click.option("--reference"),
        click.option("--paid-on", type=A_DAY, help="The day on the bank's statement."),
        click.option("--currency", default="CNY", show_default=True),
        click.argument("amount"),
    ):
        command = option(command)
    return command


def _plain(amount: str) -> str:
    """As a bill shows it, 10,000.00 too."""
    return amount.replace(",", "") if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]{1,2})?", amount) else amount


def _transfer(amount: str, currency: str, paid_on: str | None, reference: str | None) -> dict[str, Any]:
    return {"amount": _plain(amount), "currency": currency.upper(), "paidOn": paid_on, "reference": reference}


def _show_payment(payment: dict[str, Any]) -> None:
    def for_people() -> None:
        fields({name: value for name, value in payment.items() if name != "bills"})
        say()
        table(payment["bills"], ("billId", "amount", "outstanding"))

    show(payment, for_people)


@bill.command()
@of_a_bill
@click.argument("settlement_id")
@transfer_options
def settle(bill_id: str, tenant: str | None, settlement_id: str, **transfer: Any) -> None:
    """Record a payment of one bill. Use the bank's number as SETTLEMENT_ID, and it cannot be entered twice."""
    target = bill_path(bill_id, path("/settlements/{}", settlement_id))
    show(connect().put(target, _transfer(**transfer), tenantId=tenant))


@bill.command()
@click.argument("payment_id")
@transfer_options
@click.option(
    "--bill", "shares", nargs=2, multiple=True, required=True, metavar="ID AMOUNT", help="Once for each bill."
)
@tenant_option
@json_option
def pay(payment_id: str, tenant: str | None, shares: list[tuple[str, str]], **transfer: Any) -> None:
    """Record one transfer that pays several bills of one counterparty, all or nothing."""
    api, bills = connect(), [{"billId": bill_id, "amount": _plain(amount)} for bill_id, amount in shares]
    tenant = tenant or api.get(bill_path(shares[0][0]))["tenantId"]
    _show_payment(
        api.put(
            path("/finance/v1/payments/{}", payment_id), _transfer(**transfer) | {"tenantId": tenant, "bills": bills}
        )
    )


@bill.command()
@click.argument("payment_id")
@tenant_option
@json_option
def payment(payment_id: str, tenant: str | None) -> None:
    """Show a payment, and the bills that it paid."""
    api = connect()
    _show_payment(api.get(path("/finance/v1/payments/{}", payment_id), tenantId=tenant_of(api, tenant)))


@bill.command()
@of_a_bill
def settlements(bill_id: str, tenant: str | None) -> None:
    """List a bill's payments."""
    found = connect().each(bill_path(bill_id, "/settlements"), tenantId=tenant)
    show_list(found, ("settlementId", *ENTRY_COLUMNS), "No settlements.")


@bill.command()
@of_a_bill
@click.argument("settlement_id")
@reason_option
def reverse(bill_id: str, tenant: str | None, settlement_id: str, reason: str) -> None:
    """Undo a payment, on every bill that it paid. Its record stays."""
    target = bill_path(bill_id, path("/settlements/{}/reverse", settlement_id))
    show(undone := connect().post(target, {"reason": reason}, tenantId=tenant))
    if len(undone["billIds"]) > 1:
        say(f"The whole payment is reversed, on {', '.join(undone['billIds'])}.")


@bill.command()
@of_a_bill
@click.argument("refund_id")
@transfer_options
def refund(bill_id: str, tenant: str | None, refund_id: str, **transfer: Any) -> None:
    """Record money that went back, up to what the bill is overpaid."""
    show(connect().put(bill_path(bill_id, path("/refunds/{}", refund_id)), _transfer(**transfer), tenantId=tenant))


@bill.command()
@of_a_bill
def refunds(bill_id: str, tenant: str | None) -> None:
    """List a bill's refunds."""
    show_list(
        connect().each(bill_path(bill_id, "/refunds"), tenantId=tenant), ("refundId", *ENTRY_COLUMNS), "No refunds."
    )


@bill.command("reverse-refund")
@of_a_bill
@click.argument("refund_id")
@reason_option
def reverse_refund(bill_id: str, tenant: str | None, refund_id: str, reason: str) -> None:
    """Undo a refund that was entered by mistake. Its record stays."""
    show(
        connect().post(bill_path(bill_id, path("/refunds/{}/reverse", refund_id)), {"reason": reason}, tenantId=tenant)
    )
