"""Every builtin operator of Circle and TFLite, and the traits that group them.

Reader, writer, builder, visitors and patterns all derive from these declarations. A trait is a
base class, so `isinstance(node, ops.Elementwise)` asks for it, and a table or a visitor may name it.
"""

from ._control import *  # noqa: F403
from ._custom import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._enums import *  # noqa: F403
from ._interfaces import *  # noqa: F403
from ._layers import *  # noqa: F403
from ._recurrent import *  # noqa: F403
from ._stablehlo import *  # noqa: F403
from ._tensors import *  # noqa: F403
from ._traits import *  # noqa: F403
