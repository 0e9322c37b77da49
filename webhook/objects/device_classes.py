"""DeviceClasses, which supply resources that nodes do not list."""

from msgspec import field

from webhook.objects.meta import Object, Wire


class DeviceClassSpec(Wire):
    extended_resource_name: str | None = None


class DeviceClassObject(Object):
    spec: DeviceClassSpec = field(default_factory=DeviceClassSpec)


def read_device_class(device_class: DeviceClassObject) -> str | None:
    return device_class.spec.extended_resource_name
