"""Document types, their owners, and the checks that both ends make."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from towline import exact_json
from towline.document_lines import FINANCIAL, NOT_FINANCIAL
from towline.errors import Invalid, Refused, TooLarge, explain
from towline.model import Id, Model
from towline.vessel.codes import Code
from towline.vessel.documents import bodies

MAX_DOCUMENT_BYTES = 5 * 1024 * 1024
MAX_ATTACHMENT_BYTES = 100 * 1024 * 1024
MAX_ATTACHMENTS = 50
CATALOGUE_ITEM = "catalogue_item"

Owner = Literal["ship", "erp"]
State = Literal["RECORDED", "PACKED", "TRANSFERRED", "APPLIED", "REJECTED", "RECEIVED"]

OWNER_NAMES: dict[Owner, str] = {"ship": "the ship", "erp": "the ERP"}
MODELS: dict[str, tuple[Owner, type[Model]]] = {
    "report": ("ship", bodies.Report),
    "requisition": ("ship", bodies.Requisition),
    "stock_count": ("ship", bodies.StockCount),
    "delivery": ("ship", bodies.Delivery),
    "work_completion": ("ship", bodies.WorkCompletion),
    "local_item": ("ship", bodies.Item),
    "equipment": ("ship", bodies.Item),
    CATALOGUE_ITEM: ("erp", bodies.CatalogueItem),
    "book_stock": ("erp", bodies.BookStock),
    "defect": ("erp", bodies.Task),
    "repair_order": ("erp", bodies.Task),
    "supply_decision": ("erp", bodies.SupplyDecision),
    "item_link": ("erp", bodies.ItemLink),
    "equipment_link": ("erp", bodies.EquipmentLink),
}
LATER_TYPES = ("delivery", "item_link", "equipment_link")
"""Those that 0.1.0 lacks. A fleet may have given a type of its own such a name, and then keeps it."""

_ID = TypeAdapter[str](Id, config={"defer_build": True})


@dataclass(frozen=True)
class DocumentType:
    owner: Owner
    check: Callable[[Any], object]


BUILT_IN = {name: DocumentType(owner, model.read) for name, (owner, model) in MODELS.items()}


class Types:
    def __init__(self, extra: Mapping[str, DocumentType] | None = None) -> None:
        self._types = {**BUILT_IN, **(extra or {})}

    @property
    def names(self) -> list[str]:
        return sorted(self._types)

    def named(self, name: str) -> DocumentType:
        if name not in self._types:
            known = ", ".join(self.names)
            raise Invalid(f"There is no document type {name[:64]!r}. The types are: {known}.", code=Code.BAD_DOCUMENT)
        return self._types[name]

    def is_built_in(self, name: str) -> bool:
        return name in BUILT_IN and self._types[name] is BUILT_IN[name]

    def must_own(self, name: str, writer: Owner) -> None:
        owner = self.named(name).owner
        if owner != writer:
            message = f"The owner of {name} is {OWNER_NAMES[owner]}, so {OWNER_NAMES[writer]} may not write it."
            raise Refused(message, code=Code.WRONG_OWNER)

    def accept(self, name: str, document_id: str, text: str, writer: Owner, cancelled: bool = False) -> Any:
        """Checks a document whose body is JSON text, and returns the body. One that is wrong can still be cancelled."""
        self.must_own(name, writer)
        try:
            _ID.validate_python(document_id)
        except ValidationError as error:
            raise Invalid(f"The document's ID: {explain(error)}.", code=Code.BAD_DOCUMENT) from None
        if len(text.encode()) > MAX_DOCUMENT_BYTES:
            message = "The document is larger than the limit of 5 MB; attach a file instead."
            raise TooLarge(message, code=Code.OVER_LIMIT).because("documentTooLarge")
        try:
            body = exact_json.loads(text, "The document")
            if not isinstance(body, dict):
                raise Invalid("its body must be a JSON object")
            if not cancelled:
                self._check(name, body)
        except Invalid as error:
            raise Invalid(
                f"This {name} is not valid: {error}", code=Code.BAD_DOCUMENT, problems=error.problems
            ) from None
        return body

    def _check(self, name: str, body: dict[str, Any]) -> None:
        try:
            self._types[name].check(body)
        except Invalid:
            _must_not_be_financial(name, body)
            raise
        _must_not_be_financial(name, {"extra": body.get("extra")})


def body_text(body: Any) -> str:
    """The one line of JSON that a body is stored and sent as."""
    try:
        text = exact_json.dumps(body)
        text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise Invalid(f"The body cannot be written as JSON: {error}.", code=Code.BAD_DOCUMENT) from None
    return text


def _must_not_be_financial(name: str, fields: dict[str, Any]) -> None:
    def paths(value: Any, above: str) -> Iterator[str]:
        if not isinstance(value, dict | list):
            return
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if FINANCIAL.search(str(key)):
                yield f"{above}{key}"[:200]
            yield from paths(inner, f"{above}{key}.")

    if name == "requisition" and (field := next(paths(fields, ""), None)):
        raise Refused(f"{field}: a financial field. {NOT_FINANCIAL}", code=Code.FINANCIAL_FIELD) from None


def is_urgent(name: str, body: Mapping[str, Any]) -> bool:
    return name == "requisition" and (body.get("priority") or "").lower() in bodies.URGENT_PRIORITIES


def same_content(one: Any, other: Any) -> bool:
    """Key order and the spelling of a number do not count. Python alone would take true for 1."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(same_content(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return all(map(same_content, one, other, strict=True))
    return isinstance(one, bool) == isinstance(other, bool)
