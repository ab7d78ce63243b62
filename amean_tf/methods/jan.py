"""JAN (Long et al., 2017): DAN on the joint distribution of features and predictions."""

import tensorflow as tf

from amean_tf.losses.discrepancy import joint_mmd
from amean_tf.methods.dan import Dan
from amean_tf.networks.network import Outputs


class Jan(Dan):
    def discrepancy(self, source: Outputs, target: Outputs) -> tf.Tensor:
        return joint_mmd(source, target)
