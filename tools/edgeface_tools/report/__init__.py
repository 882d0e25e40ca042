"""Accuracy against footprint: how much memory does my accuracy need?"""
