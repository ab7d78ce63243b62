"""The plumbing that every method shares: noise, batch-norm statistics, replicas, updates."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.files import Arrays
from amean_tf.losses.vat import unit_rows, vat_loss
from amean_tf.methods.optimizers import new_optimizer
from amean_tf.networks.augmentation import augmented
from amean_tf.networks.network import Network, Outputs
from amean_tf.networks.weights import assign, values_of

Logs = dict[str, tf.Tensor]
Groups = dict[str, list[keras.Variable]]
Gradients = dict[str, list[tuple[tf.Tensor, keras.Variable]]]
NewNetwork = Callable[[], Network]


class Method(keras.Model):
    """A subclass writes `train_step`, which takes a `Batch` and ends with `finish_step`."""

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(dtype="float32")
        self.config = config
        self.network = new_network()
        # With two optimisers, their `iterations` do not count the method's steps.
        self.step = self.add_weight(
            shape=(), initializer="zeros", dtype="int64", trainable=False, name="step"
        )

    @property
    def kept(self) -> Network:
        """The network that is scored and exported."""
        return self.network

    @property
    def baseline(self) -> Network | None:
        """A source-only network that was trained alongside."""
        return None

    def facts(self) -> dict[str, object]:
        """What results.json should say of this run, where its flags do not tell."""
        return {}

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        """Returns class logits, in inference mode."""
        return self.kept(self.kept.scale(rows), training=False).logits

    def phase(self, step: int) -> Callable[[Batch], Logs]:
        """The step function that takes this step. Each one is traced once."""
        return self.train_step

    def before_step(self, step: int) -> None:
        """Runs outside the graph, to copy weights where a phase begins."""

    def weight_groups(self) -> Groups:
        """Each group has its own optimiser."""
        return self.network.weight_groups()

    def compile(self, optimizer: keras.optimizers.Optimizer | None = None, **kwargs: Any) -> None:
        """Gives each group a copy of `optimizer`, by default the configuration's."""
        given = keras.optimizers.get(optimizer)
        optimizers = {}
        for group, weights in self.weight_groups().items():
            if given is None:
                optimizers[group] = new_optimizer(self.config, partial(self.rate, group))
            else:
                optimizers[group] = given.from_config(given.get_config()) if optimizers else given
            optimizers[group].build(weights)
        # XLA doubles the time of a step on a CPU.
        super().compile(optimizer=optimizers["network"], **{"jit_compile": False, **kwargs})
        self.optimizers = optimizers
        self.built = True

    def state(self) -> Arrays:
        return values_of(self._checkpointed())

    def restore(self, state: Arrays) -> None:
        assign(self._checkpointed(), state)

    def _checkpointed(self) -> list[keras.Variable]:
        """There is no random state to keep: all noise follows from the seed and the step."""
        slots = [slot for optimizer in self.optimizers.values() for slot in optimizer.variables]
        return [*self.weights, *slots]

    def progress(self) -> tf.Tensor:
        """The share of the run that is done."""
        return tf.minimum(tf.cast(self.step.value, tf.float32) / self.config.steps, 1.0)

    def ramp(self) -> tf.Tensor:
        """Rises from 0 to 1 over the share of the run that --reversal_ramp gives."""
        return tf.tanh(5 * tf.minimum(self.progress() / self.config.reversal_ramp, 1.0))

    def rate(self, group: str) -> tuple[tf.Tensor, tf.Tensor | float]:
        """Returns a group's place on the schedule, 0 to 1, and its share of the learning rate."""
        return self.progress(), self.config.pretrained_rate if "pretrained" in group else 1.0

    def noise_seed(self, stream: str) -> tf.Tensor:
        """A seed that depends on the run's seed, the step, the replica and `stream` alone."""
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        seed = tf.stack([tf.constant(self.config.seed, tf.int64), self.step.value + 0])
        offset = zlib.crc32(stream.encode()) * 2**16 + tf.cast(replica, tf.int64)
        return tf.random.fold_in(seed, offset)

    def inputs(self, rows: tf.Tensor, stream: str) -> tf.Tensor:
        """Augments and scales one half of a batch."""
        if self.config.augment != "strong":
            return self.network.scale(rows)
        seed = self.noise_seed(f"{stream} augmentation")
        return self.network.scale(augmented(rows, self.config.augmentations, seed))

    def both_inputs(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        return self.inputs(batch.source, "source"), self.inputs(batch.target, "target")

    def forward(
        self, model: keras.Model, inputs: Any, stream: str, track: bool = False, **options: Any
    ) -> Any:
        """Runs `model` in training mode.

        Passes with the same `stream` share their dropout masks within a step. Only a pass with
        `track` moves the batch-norm statistics that inference will use.
        """
        weights = {id(weight) for weight in model.weights}
        generators = [variable for variable in model.variables if id(variable) not in weights]
        seeds = []
        if generators:
            drawn = tf.random.stateless_uniform(
                (len(generators), 2), self.noise_seed(stream), 0, 2**30, tf.int32
            )
            seeds = [(g, tf.cast(drawn[n], g.dtype)) for n, g in enumerate(generators)]
        with keras.StatelessScope(seeds) as scope:
            outputs = model(inputs, training=True, **options)
        if track:
            moved = [(w, scope.get_current_value(w)) for w in model.non_trainable_weights]
            moved = [(weight, value) for weight, value in moved if value is not None]
            replicas = tf.distribute.get_replica_context()
            means = replicas.all_reduce("MEAN", [value for _, value in moved]) if moved else []
            for (weight, _), mean in zip(moved, means, strict=True):
                weight.assign(mean)
        return outputs

    def forward_both(self, source: tf.Tensor, target: tf.Tensor) -> tuple[Outputs, Outputs]:
        """Normalises each half by its own statistics, and keeps the target's for inference."""
        return (
            self.forward(self.network, source, "source"),
            self.forward(self.network, target, "target", track=True),
        )

    def vat(self, inputs: tf.Tensor, logits: tf.Tensor, stream: str) -> tf.Tensor:
        """VAT around the pass of `stream` that gave `logits`."""
        noise = tf.random.stateless_normal(tf.shape(inputs), self.noise_seed(f"{stream} probe"))
        unit = self.network.vat_unit(inputs)
        return vat_loss(
            lambda perturbed: self.forward(self.network, perturbed, stream).logits,
            inputs,
            logits,
            self.config.vat_probe * unit * unit_rows(noise),
            self.config.vat_radius * unit,
        )

    def gradients(
        self, tape: tf.GradientTape, loss: tf.Tensor, *parts: keras.layers.Layer
    ) -> Gradients:
        """This replica's share of the gradient for the weights of `parts`, by group."""
        wanted = {id(weight) for part in parts for weight in part.trainable_weights}
        weights = {
            group: chosen
            for group, members in self.weight_groups().items()
            if (chosen := [weight for weight in members if id(weight) in wanted])
        }
        # The optimiser sums over replicas, and each holds the same number of rows.
        share = tf.constant(1 / tf.distribute.get_strategy().num_replicas_in_sync)
        values = tape.gradient(
            loss,
            {group: [weight.value for weight in weights[group]] for group in weights},
            output_gradients=share,
            unconnected_gradients="zero",
        )
        return {group: list(zip(values[group], weights[group], strict=True)) for group in weights}

    def descend(self, gradients: Gradients) -> None:
        """No weight moves until every gradient and batch-norm statistic is known.

        Left to itself, TensorFlow can update a weight while a pass that gives it no gradient still
        needs it, such as the classifier's on the target in CDAN.
        """
        known = [value for pairs in gradients.values() for value, _ in pairs]
        if not tf.executing_eagerly():
            known += [op for op in known[0].graph.get_operations() if op.type == "AssignVariableOp"]
        with tf.control_dependencies([tf.group(known)]):
            ready = {g: [(tf.identity(v), w) for v, w in pairs] for g, pairs in gradients.items()}
        for group, pairs in ready.items():
            self.optimizers[group].apply_gradients(pairs)

    def finish_step(self, gradients: Sequence[Gradients], logs: Logs) -> Logs:
        """Applies the gradients, counts the step, and returns the logs."""
        logs = {**logs, "schedule/learning_rate": tf.identity(self.optimizer.learning_rate)}
        merged: Gradients = {}
        for part in gradients:
            for group, pairs in part.items():
                merged.setdefault(group, []).extend(pairs)
        self.descend(merged)
        self.step.assign_add(1)
        return logs
