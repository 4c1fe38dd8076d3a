import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


def fourier_sum(x):
    steps = np.arange(x.shape[-1])
    return x @ np.exp(-2j * np.pi * np.outer(steps, steps) / len(steps))


def parts(z):
    return tf.stack([tf.real(z), tf.imag(z)])


@pytest.mark.parametrize("length", [1, 2, 7, 16])
def test_fft_is_the_fourier_sum_and_ifft_undoes_it(length):
    z = tf.complex(normal(2, length), normal(2, length, seed=1))
    assert_close(z.fft(), fourier_sum(z.numpy()), atol=1e-5)
    assert_close(z.fft().ifft(), z)


@pytest.mark.parametrize("length", [3, 6, 9])
def test_rfft_cuts_or_pads_its_input(length):
    x = normal(2, 6)
    expected = fourier_sum(np.pad(x, [(0, 0), (0, 3)])[:, :length])[:, : length // 2 + 1]
    assert_close(tf.rfft(x, length), expected, atol=1e-5)


def test_irfft_keeps_all_leading_axes():
    x = normal(2, 1, 3, 8)
    assert_close(tf.irfft(tf.rfft(x)), x)


def test_windows_are_symmetric_if_odd_and_periodic_if_even():
    assert_close(tf.signal.hann_window(7), np.hanning(7))
    assert_close(tf.signal.hamming_window(6), np.hamming(7)[:-1])
    assert tf.signal.hann_window(1).array() == [1]


def test_enclosing_power_of_two_is_exact():
    values = [0, 1, 2, 2.5, 2**29, 2**60 + 1]
    assert [*map(tf.enclosing_power_of_two, values)] == [0, 1, 2, 4, 2**29, 2**61]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit])
@pytest.mark.parametrize(
    ("arguments", "frames"),
    [
        ((2, 3), [[1, 2], [4, 5]]),
        ((4, 2, True, 9), [[1, 2, 3, 4], [3, 4, 5, 9], [5, 9, 9, 9]]),
        ((1, 3, True), [[1], [4]]),
        ((6, 1), []),
    ],
)
def test_frames_step_along_the_signal(wrap, arguments, frames):
    assert wrap(tf.signal.frame)(tf.range(1, 6), *arguments).array() == frames


@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit])
def test_stft_finds_each_signals_tone(wrap):
    tones = np.sin(2 * np.pi * np.outer([5, 20], np.arange(2000)) / 128)
    spectra = wrap(tf.signal.stft)(tones, 100, 50)
    assert spectra.shape == (2, 39, 65)
    assert np.abs(spectra).argmax(-1).tolist() == [[5] * 39, [20] * 39]


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: parts(tf.fft(tf.complex(x[0], x[1]))), (2, 5)),
        (lambda x: parts(tf.ifft(tf.complex(x[0], x[1]))), (2, 2, 4)),
        *((lambda x, n=n: parts(tf.rfft(x, n)), (2, 5)) for n in (1, 4, 5, 8)),
        *((lambda x: tf.irfft(tf.complex(x[0], x[1])), (2, n)) for n in (1, 2, 4)),
        (lambda x: tf.signal.frame(x, 3, 2, True), (2, 6)),
        (lambda x: parts(tf.signal.stft(x, 3, 2)), (8,)),
    ],
)
def test_gradients_match_finite_differences(function, shape):
    assert_gradient(lambda x: tf.square(function(x)), normal(*shape))


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        (tf.fft, ([1, 2],), "input must be complex64"),
        (tf.rfft, ([1, 2], 0), "fft_length"),
        (tf.rfft, (1,), "last axis"),
        (tf.signal.frame, ([1, 2], 1, 0), "frame_step"),
        (tf.signal.hann_window, (-1,), "hann_window: window_length"),
    ],
)
def test_bad_arguments_are_named(op, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        op(*arguments)
