"""CDAN+E (Long et al., 2018): RevGrad on features times predictions, certain rows weighing more."""

import keras
import tensorflow as tf

from amean_tf.losses.adversarial import weighted_domain_loss
from amean_tf.losses.classification import certainty
from amean_tf.methods.base import Logs
from amean_tf.methods.revgrad import RevGrad
from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.network import Outputs

WIDEST_PRODUCT = 4096
RANDOM_WIDTH = 1024


class Cdan(RevGrad):
    def new_discriminator(self) -> Discriminator:
        widths = [part.shape[1] for part in self.network.example]
        self.projections = [
            self.add_weight(
                (width, RANDOM_WIDTH), keras.initializers.RandomNormal(stddev=1.0), trainable=False
            )
            for width in widths
            if widths[0] * widths[1] > WIDEST_PRODUCT
        ]
        return super().new_discriminator()

    def shown(self, outputs: Outputs) -> Outputs:
        """The outer product, or where that is too wide a fixed random sketch of it."""
        features = tf.cast(outputs.features, tf.float32)
        predictions = tf.stop_gradient(tf.nn.softmax(outputs.logits))
        if self.projections:
            for_features, for_predictions = (weight.value for weight in self.projections)
            product = (features @ for_features) * (predictions @ for_predictions)
            product /= RANDOM_WIDTH**0.5
        else:
            width = features.shape[1] * predictions.shape[1]
            product = tf.reshape(predictions[:, :, None] * features[:, None], (-1, width))
        return Outputs(product, predictions)

    def domain_term(
        self, source: Outputs, target: Outputs, labels: tf.Tensor, logs: Logs
    ) -> tf.Tensor:
        weights = certainty(tf.concat([source.logits, target.logits], axis=0))
        halves = self.source_logits(source, target, logs)
        return weighted_domain_loss(*halves, *tf.split(weights, 2))
