"""Pictures: a scene, its layout, and two renderers, matplotlib and the explorer."""
