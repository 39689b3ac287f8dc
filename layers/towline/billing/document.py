"""A bill as it is sent to its counterparty: the same words and figures on the printed page and in the export."""

from decimal import Decimal
from typing import Literal, get_args

from towline import exact_json
from towline.billing.model import ZERO, Bill, Line
from towline.billing.store import head_key_of
from towline.billing.views import BillSummary, BillView
from towline.finance.model import FeeHead, PastSource
from towline.finance.store import source_key
from towline.model import Day
from towline.settings import Billing
from towline.sheets.export import Sheet, Value
from towline.store.table import Table

Language = Literal["en", "zh", "ru"]
_WORDS = {
    "title.RECEIVABLE": ("Bill", "应收账单", "Счёт"),
    "title.PAYABLE": ("Statement of amounts payable", "应付账单", "Ведомость сумм к оплате поставщику"),
    "party.RECEIVABLE": ("Customer", "客户", "Клиент"),
    "party.PAYABLE": ("Supplier", "供应商", "Поставщик"),
    "billId": ("Number", "账单号", "Номер"),
    "version": ("Version", "版本", "Версия"),
    "issuedOn": ("Date", "开单日期", "Дата"),
    "currency": ("Currency", "币种", "Валюта"),
    "postingDate": ("Posted", "入账日期", "Дата учёта"),
    "inboundCode": ("Inbound", "入库单号", "Поступление"),
    "containerNo": ("Container", "柜号", "Контейнер"),
    "feeItemName": ("Item", "费用项目", "Статья"),
    "feeId": ("Fee", "费用编号", "Начисление"),
    "totalAmount": ("Amount", "金额", "Сумма"),
    "total": ("Total", "合计", "Итого"),
    "paid": ("Paid", "已付", "Оплачено"),
    "outstanding": ("Outstanding", "未付", "К оплате"),
    "VOIDED": ("VOIDED. Do not pay.", "已作废，请勿付款。", "АННУЛИРОВАН. Не оплачивать."),
    "SUPERSEDED": ("REPLACED by a later version.", "已被新版本替代。", "ЗАМЕНЁН более поздней версией."),
    "BUILDING": ("NOT YET ISSUED.", "尚未开出。", "ЕЩЁ НЕ ВЫСТАВЛЕН."),
    "FAILED": ("NOT ISSUED. Do not pay.", "未能开出，请勿付款。", "НЕ ВЫСТАВЛЕН. Не оплачивать."),
}
_COLUMNS = {"postingDate": 16, "inboundCode": 22, "containerNo": 16, "feeItemName": 30, "feeId": 18, "totalAmount": 20}


class DocumentLine(Line):
    inbound_code: str
    container_no: str
    """These are the snapshot's. Where it has none for the fee's own inbound or container, that one's ID stands."""


class BillDocument(BillSummary):
    letterhead: str
    issued_on: Day
    paid: str
    lines: list[DocumentLine]
    words: dict[str, str]
    """The headings, in the language that was asked for."""


def document(table: Table, settings: Billing, bill: Bill, view: BillView, language: Language) -> BillDocument:
    heads = table.get_many(FeeHead, map(head_key_of, view.lines))
    sources = {head.source_id(head.source.version): head.source for head in heads.values() if head.source}
    earlier = (
        source_key(it.source_type, it.fee_id, it.fee_version) for it in view.lines if it.source_id not in sources
    )
    sources |= {it.source_id(it.source.version): it.source for it in table.get_many(PastSource, earlier).values()}

    def with_numbers(line: Line) -> DocumentLine:
        snapshot = exact_json.loads(sources[line.source_id].snapshot) if line.source_id in sources else {}
        parents = {line.source_type: line.parent_id}
        return DocumentLine(
            **dict(line),
            inbound_code=str(snapshot.get("inboundCode") or parents.get("INBOUND", ""))[:256],
            container_no=str(snapshot.get("containerNo") or parents.get("CONTAINER", ""))[:256],
        )

    return BillDocument(
        **dict(BillSummary.part_of(view)),
        letterhead=settings.letterheads.get(bill.tenant_id, ""),
        issued_on=settings.day_at(view.issued_at),
        paid=str(bill.paid if view.version == bill.version else ZERO),
        lines=list(map(with_numbers, view.lines)),
        words={name: texts[get_args(Language).index(language)] for name, texts in _WORDS.items()},
    )


def document_sheet(bill: BillDocument) -> Sheet:
    words = bill.words
    heading: list[list[Value]] = [
        *(list[Value]([line]) for line in bill.letterhead.splitlines()),
        [words[f"title.{bill.direction}"], words.get(bill.status, "")],
        [words["billId"], bill.bill_id],
        [words["version"], str(bill.version)],
        [words["issuedOn"], bill.issued_on],
        [words[f"party.{bill.direction}"], f"{bill.counterparty_name} ({bill.counterparty_id})"],
        [words["currency"], bill.currency],
        [],
        [words[name] for name in _COLUMNS],
    ]
    lines: list[list[Value]] = [
        [it.posting_date, it.inbound_code, it.container_no, it.fee_item_name, it.fee_id, Decimal(it.total_amount)]
        for it in bill.lines
    ]
    names = ("total", "paid", "outstanding") if bill.status == "ISSUED" else ("total",)
    totals: list[list[Value]] = [["", "", "", "", words[name], Decimal(getattr(bill, name))] for name in names]
    return Sheet("Bill", [*heading, *lines, [], *totals], list(_COLUMNS.values()), header_row=len(heading))
