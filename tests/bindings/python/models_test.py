"""Swapping a model's layers, and warming it up."""

import contextlib
import copy
import io
import pickle
import tempfile
import warnings
from unittest import mock

import heddle
import torch
import transformers
from products import DEVICE, DTYPES, ON_GPU, OnDevice, integers, operators_run, run_example
from torch import Tensor, nn
from torch.nn.utils import parametrizations, parametrize
from torch.testing._internal.two_tensor import TwoTensor


def tiny_llama() -> nn.Module:
    config = transformers.LlamaConfig(
        vocab_size=128,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        initializer_range=0.3,
    )
    model: nn.Module = transformers.LlamaForCausalLM(config)
    return model


class Doubling(nn.Linear):  # type: ignore[misc]
    def forward(self, input: Tensor) -> Tensor:
        return 2 * super().forward(input)


def with_integers(layer: nn.Linear) -> nn.Linear:
    layer.to(DEVICE, torch.bfloat16)
    for parameter in layer.parameters():
        parameter.data = integers(*parameter.shape)
    return layer


class Swapping(OnDevice):
    def test_a_model_keeps_its_parameters_and_their_gradients(self) -> None:
        dtype = torch.float32
        stock = tiny_llama().to(DEVICE, dtype)
        model = copy.deepcopy(stock)
        parameters = dict(model.state_dict(keep_vars=True))
        self.assertIs(heddle.swap_linears(heddle.swap_linears(model)), model)
        kept = model.state_dict(keep_vars=True)
        self.assertEqual(list(kept), list(parameters))
        self.assertTrue(all(kept[name] is parameters[name] for name in kept))

        tokens = torch.randint(128, (2, 7), device=DEVICE)
        stock(tokens, labels=tokens).loss.backward()
        names = operators_run(lambda: model(tokens, labels=tokens).loss.backward())
        self.assertFalse(names & {"aten::linear", "aten::mm", "aten::addmm"})
        for ours, theirs in zip(model.parameters(), stock.parameters(), strict=True):
            assert ours.grad is not None and theirs.grad is not None
            error = (ours.grad - theirs.grad).float().norm() / theirs.grad.float().norm()
            self.assertLess(float(error), 64 * torch.finfo(dtype).eps)

    def test_subclasses_and_hooks_are_kept_and_can_be_copied(self) -> None:
        x = integers(3, 8)
        for kind in (nn.Linear, Doubling):
            layer = with_integers(kind(8, 16))
            expected = layer(x)
            with layer.register_forward_hook(lambda module, inputs, result: -result):
                self.assertIsInstance(heddle.swap_linears(layer), kind)
                self.assert_same(layer(x), -expected)
            for each in (layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
                self.assert_same(each(x), expected)
                self.assert_only_heddle_multiplies(lambda each=each: each(x))  # type: ignore[misc]

    def test_a_parametrised_layer(self) -> None:
        x, stock = integers(3, 8), parametrizations.weight_norm(with_integers(nn.Linear(8, 16)))
        layer = heddle.swap_linears(copy.deepcopy(stock))
        self.assertNotIsInstance(stock, heddle.Linear)
        torch.testing.assert_close(layer(x), stock(x))
        self.assert_only_heddle_multiplies(lambda: layer(x))
        parametrize.remove_parametrizations(layer, "weight")
        self.assertIs(type(layer), heddle.Linear)

    def test_a_lazy_layer(self) -> None:
        layer = heddle.swap_linears(nn.LazyLinear(16, device=DEVICE, dtype=torch.bfloat16))
        for _ in range(2):
            self.assert_only_heddle_multiplies(lambda: layer(integers(3, 8)))

    def test_a_layer_whose_forward_was_wrapped(self) -> None:
        layer = with_integers(nn.Linear(8, 16))
        vars(layer).update(inner=layer.forward, forward=lambda x: vars(layer)["inner"](x))
        heddle.swap_linears(layer)
        self.assert_only_heddle_multiplies(lambda: layer(integers(3, 8)))

    def test_subclassed_and_sparse_tensors_keep_their_own_products(self) -> None:
        layer = heddle.swap_linears(with_integers(nn.Linear(8, 16)))
        x = integers(3, 8)
        self.assert_same(layer(TwoTensor(x, -x)).b, layer(-x))
        expected = layer(x)
        self.assert_same(expected, layer.float()(x.float().to_sparse()))

    def test_pytorch_runs_f32_on_a_gpu_where_it_may_use_tf32(self) -> None:
        layer = heddle.swap_linears(nn.Linear(8, 16, device=DEVICE))
        self.addCleanup(torch.set_float32_matmul_precision, "highest")
        for precision, is_heddles in (("highest", True), ("high", not ON_GPU)):
            torch.set_float32_matmul_precision(precision)
            names = operators_run(lambda: layer(integers(3, 8, dtype=torch.float32)))
            self.assertEqual("heddle::linear" in names, is_heddles)

    def test_pytorch_runs_a_dtype_that_heddle_lacks_and_says_so(self) -> None:
        dtype = torch.complex64
        layer, x = nn.Linear(8, 16, device=DEVICE, dtype=dtype), integers(3, 8, dtype=dtype)
        expected = layer(x)
        heddle._layers._ask_library.cache_clear()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(2):
                self.assertTrue(torch.equal(heddle.swap_linears(layer)(x), expected))
        self.assertEqual(len(caught), 1)
        self.assertIn(f"PyTorch runs the {dtype} layers", str(caught[0].message))
        with self.assertRaisesRegex(RuntimeError, "f32|complex64"):
            heddle.linear(x, layer.weight)

    def test_the_examples(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            tiny_llama().save_pretrained(folder)
            transformers.ByT5Tokenizer(extra_ids=0).save_pretrained(folder)
            for name in ("swap_model.py", "int4_model.py"):
                shown = run_example(name, "--model", folder, "--prompt", "Warp and weft")
                self.assertIn("The tokens are the same", shown)


def kernels() -> int:
    return heddle.statistics(DEVICE).kernels_loaded


class WarmingUp(OnDevice):
    def assert_warm(self, model: nn.Module, inputs: int, counts: list[int], backward: bool) -> None:
        before = kernels()
        heddle.warm_up(model, counts, backward=backward, progress=False)
        warmed = kernels()
        self.assertGreater(warmed, before)
        for count in counts:
            x = integers(count, inputs, dtype=next(model.parameters()).dtype)
            result = model(x.requires_grad_())
            if backward:
                result.sum().backward()
        self.assertEqual(kernels(), warmed)

    def test_nothing_compiles_afterwards(self) -> None:
        model = nn.Sequential(nn.Linear(1024, 136), nn.Linear(136, 45, bias=False))
        heddle.swap_linears(model).to(DEVICE, DTYPES[1])
        self.assert_warm(model, 1024, [1, 2, 17, 64, 130], backward=False)
        self.assert_warm(model, 1024, [1, 17, 64], backward=True)

    def test_under_autocast_and_with_odd_weights(self) -> None:
        model = heddle.swap_linears(nn.Linear(328, 200, device=DEVICE))
        model.weight.data = integers(328, 201, dtype=torch.float32)[:, 1:].t()
        with torch.autocast(DEVICE, torch.float16):
            self.assert_warm(model, 328, [200], backward=True)
        model.half().weight.data = integers(328, 208, dtype=torch.float16)[:, 1:201].t()
        self.assert_warm(model, 328, [200], backward=True)

    def test_the_bar_counts_kernels(self) -> None:
        with contextlib.redirect_stderr(io.StringIO()) as shown:
            heddle.warm_up(with_integers(nn.Linear(64, 64)), 40)
        self.assertRegex(shown.getvalue(), r"100%.* (\d+)/\1 .*kernel")

    def test_an_interrupt_stops_it(self) -> None:
        layer, before = with_integers(nn.Linear(4096, 4099)), kernels()
        with mock.patch("tqdm.std.tqdm.update", side_effect=KeyboardInterrupt):
            self.assertRaises(KeyboardInterrupt, heddle.warm_up, layer, 512, progress=False)
        self.assertEqual(kernels(), before)

    def test_bad_counts(self) -> None:
        layer = with_integers(nn.Linear(8, 8))
        self.assertRaisesRegex(ValueError, "-3, below 0", heddle.warm_up, layer, [4, -3])
        self.assertRaisesRegex(ValueError, "-3, below 0", heddle.warm_up, layer, -3)
        self.assertRaisesRegex(TypeError, "float", heddle.warm_up, layer, [1.5])
