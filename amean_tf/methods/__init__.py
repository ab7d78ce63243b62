"""One file a method: a keras.Model whose train_step reads like its equations."""

from amean_tf.config import Config
from amean_tf.methods.adda import Adda
from amean_tf.methods.amean import AlternatingAmean, JointAmean
from amean_tf.methods.amean_plus import AmeanPlus
from amean_tf.methods.base import Method, NewNetwork
from amean_tf.methods.cdan import Cdan
from amean_tf.methods.dan import Dan
from amean_tf.methods.dirt_t import DirtT
from amean_tf.methods.gta import Gta
from amean_tf.methods.jan import Jan
from amean_tf.methods.mcc import Mcc
from amean_tf.methods.mcda import Mcda
from amean_tf.methods.revgrad import RevGrad
from amean_tf.methods.rtn import Rtn
from amean_tf.methods.source_only import SourceOnly
from amean_tf.methods.vada import Vada


def new_method(config: Config, new_network: NewNetwork) -> Method:
    methods: dict[str, type[Method]] = {
        "amean": JointAmean if config.update == "joint" else AlternatingAmean,
        "amean_plus": AmeanPlus,
        "source_only": SourceOnly,
        "revgrad": RevGrad,
        "dan": Dan,
        "rtn": Rtn,
        "jan": Jan,
        "adda": Adda,
        "gta": Gta,
        "vada": Vada,
        "dirt_t": DirtT,
        "cdan": Cdan,
        "mcc": Mcc,
        "mcda": Mcda,
    }
    return methods[config.method](config, new_network)
