"""One file a method: a keras.Model whose train_step reads like its equations."""

from amean_tf.config import Config
from amean_tf.methods.amean import AlternatingAmean, JointAmean
from amean_tf.methods.base import Method
from amean_tf.methods.revgrad import RevGrad
from amean_tf.methods.source_only import SourceOnly
from amean_tf.networks.network import Network


def new_method(config: Config, network: Network) -> Method:
    methods: dict[str, type[Method]] = {
        "amean": JointAmean if config.update == "joint" else AlternatingAmean,
        "revgrad": RevGrad,
        "source_only": SourceOnly,
    }
    return methods[config.method](config, network)
