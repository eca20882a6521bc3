"""Renders Ansible templates, in a child that has no TPV."""
