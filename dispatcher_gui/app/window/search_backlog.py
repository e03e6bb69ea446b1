"""Whether a search will keep its user waiting."""

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.ledger.history import search_index


def is_long(home_service: HomeService) -> bool:
    return search_index.backlog(home_service.ledger.db) > search_index.TOLERABLE_BACKLOG
