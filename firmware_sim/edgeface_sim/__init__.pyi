from .device import Device as Device
from .device import Enrolment as Enrolment
from .device import Result as Result
from .migration import migrate as migrate
from .migration import repair as repair
