"""Builds the network that --backbone names."""

from amean_tf.config import Config
from amean_tf.networks.digits import Backbone1, Backbone2
from amean_tf.networks.network import Network


def new_network(config: Config, classes: int) -> Network:
    return {"1": Backbone1, "2": Backbone2}[config.backbone](classes, config.image_size)
