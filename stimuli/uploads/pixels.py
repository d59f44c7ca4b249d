"""A picture as a browser would draw it on a white page."""

import io

from PIL import Image, ImageCms, ImageOps

from rightreason.stimuli.uploads.formats import LONGEST_SIDE, Say, say_shrunk

SCREEN_GAMMA = 2.2


def as_shown(image: Image.Image, say: Say) -> Image.Image:
    """Upright, in sRGB, opaque, no larger than the limit, and without metadata."""
    image = ImageOps.exif_transpose(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if alpha and alpha.histogram()[255] < image.width * image.height:
        say("has transparent parts. They now lie on white.")
    # White, so that a transparent figure looks the same in the light and the dark theme.
    shown = Image.new("RGB", image.size, "white")
    shown.paste(_in_srgb(image, say), mask=alpha)
    say_shrunk(*shown.size, say)
    shown.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return shown


def _in_srgb(image: Image.Image, say: Say) -> Image.Image:
    info = image.info
    if image.mode not in ("L", "CMYK", "LAB"):
        grey = image.mode in ("1", "LA")
        image = image.convert("RGBA").convert("L" if grey else "RGB")
    if info.get("icc_profile"):
        try:
            profile = ImageCms.ImageCmsProfile(io.BytesIO(info["icc_profile"]))
            name = " ".join(ImageCms.getProfileDescription(profile).split())[:60]
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB")
        except (OSError, ImageCms.PyCMSError):
            say("has a colour profile that cannot be used. Its colours are taken for sRGB.")
        else:
            assert converted is not None
            if "srgb" not in name.lower():
                say(f"was converted from the colour profile '{name}' to sRGB.")
            return converted
    if image.mode in ("CMYK", "LAB"):
        say(f"was converted from {image.mode} without a profile, so its colours may have shifted.")
    image = image.convert("RGB")
    power = 1 / (SCREEN_GAMMA * info["gamma"]) if info.get("gamma") and "srgb" not in info else 1
    if abs(power - 1) > 0.05:
        say(f"was converted from a gamma of {1 / info['gamma']:.2g} to sRGB.")
        return image.point(lambda level: round(255 * (level / 255) ** power))
    return image
