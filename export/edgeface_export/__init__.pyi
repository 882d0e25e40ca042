from .budget import Budget as Budget
from .budget import Pins as Pins
from .bundle import Bundle as Bundle
from .exporter import export as export
from .exporter import update as update
