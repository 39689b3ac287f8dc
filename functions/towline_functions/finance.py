"""Finance's API."""

from towline.finance.ledger import Ledger
from towline.finance.routes import ROUTES, Finance
from towline.telemetry import measured
from towline.web.gateway import Gateway
from towline_functions.finance_inbox import INBOX
from towline_functions.resources import CLOCK, SETTINGS, guard

handler = measured(Gateway(ROUTES, Finance(INBOX, Ledger(INBOX.cases.table, SETTINGS.billing)), guard(), CLOCK))
