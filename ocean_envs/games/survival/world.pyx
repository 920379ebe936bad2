"""The enums of world.pxd for Python, and the NumPy dtypes of its structs."""

from ocean_envs.core.batch import dtype_of


def dtypes():
    cdef Cell a_cell
    cdef Player player
    cdef Animal animal
    cdef Monster monster
    cdef Arrow arrow
    cdef Plant plant
    cdef Params params
    cdef Watcher watcher
    return {
        "cells": dtype_of(<Cell[:1]> &a_cell),
        "players": dtype_of(<Player[:1]> &player),
        "animals": dtype_of(<Animal[:1]> &animal),
        "monsters": dtype_of(<Monster[:1]> &monster),
        "arrows": dtype_of(<Arrow[:1]> &arrow),
        "plants": dtype_of(<Plant[:1]> &plant),
        "params": dtype_of(<Params[:1]> &params),
        "watchers": dtype_of(<Watcher[:1]> &watcher),
    }


def daylight(int clock):
    return light_at(clock)
